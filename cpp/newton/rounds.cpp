#include "newton/rounds.h"

#include <bit>
#include <cmath>

#include "common/parallel.h"

namespace cwboost {
namespace {

constexpr Index most_rounds = 400;
/// How many designs may move in one round.
constexpr Index most_active = 48;

/// The fit ends after so many rounds that lower the test risk by less than this share.
constexpr Index patience = 6;
constexpr double least_progress = 1e-4;
/// The threshold stays above this share of the best merit, or a fit that lags would lose sparsity.
constexpr double reach = 0.1;

/// A smoothed loss narrows as the rounds go by. Any narrower, and it would amplify rounding errors.
double progress_at(Index round) { return std::min(round * round / 8.0, 15.0); }

/// Every design's menu, and where its coefficients lie.
class Menus {
 public:
  Menus(const std::vector<MenuSpec>& specs, const std::vector<Banded>& grams, Index stacked_rows)
      : menus_(specs.size()) {
    require(!specs.empty() && specs.size() == grams.size(), "each design needs a menu");
    for (const Banded& gram : grams) {
      starts_.push_back(starts_.back() + gram.size());
      cost_ += 4.0 * gram.band.size() / length(grams);
    }
    require(starts_.back() == stacked_rows, "the coefficients have the wrong shape");
    parallel_for(count(), 50 * cost_, [&](Index j) { menus_[j].emplace(specs[j], grams[j]); });
  }

  void refresh(const std::vector<Banded>& grams) {
    parallel_for(count(), 15 * cost_, [&](Index j) { menus_[j]->refresh(grams.at(j)); });
  }

  Index count() const { return length(menus_); }
  const Menu& operator[](Index j) const { return *menus_[j]; }
  auto part(auto& stacked, Index j) const {
    return stacked.middleRows(starts_[j], menus_[j]->size());
  }

  /// By design, then by fold.
  std::vector<std::vector<Menu::Offer>> offers(const Matrix& z, const Matrix& current,
                                               Index scores) const {
    std::vector<std::vector<Menu::Offer>> offers(count());
    parallel_for(count(), 500 + 2 * cost_, [&](Index j) {
      offers[j] = menus_[j]->offers(part(z, j), part(current, j), scores);
    });
    return offers;
  }

 private:
  std::vector<std::optional<Menu>> menus_;
  std::vector<Index> starts_{0};
  double cost_ = 500;
};

/// Minimises ½α'Mα − pull'α over 0 ≤ α ≤ most by coordinate descent; α₀, the intercept's, is free.
Vector step_lengths(const Matrix& curvature, Vector pull, const Vector& most, double damping) {
  Vector lengths = Vector::Zero(pull.size());
  double total_gain = 0;
  for (int sweep = 0; sweep < 40; ++sweep) {
    double gain = 0;
    for (Index a = 0; a < pull.size(); ++a) {
      const double own = curvature(a, a), extra = a == 0 ? 0 : damping * own;
      if (!(own > 0)) continue;
      const double free = lengths[a] + (pull[a] - extra * lengths[a]) / (own + extra);
      const double change = (a == 0 ? free : std::clamp(free, 0.0, most[a])) - lengths[a];
      lengths[a] += change;
      pull -= change * curvature.col(a);
      gain += change * change * own;
    }
    total_gain += gain;
    if (gain <= 1e-6 * total_gain) break;
  }
  return lengths;
}

class Rounds {
 public:
  Rounds(RowSums& rows, const std::vector<MenuSpec>& specs, Matrix coefficients,
         const RoundOptions& options)
      : rows_(rows),
        options_(options),
        coefficients_(std::move(coefficients)),
        adaptive_(rows.adapt(coefficients_, progress_at(options.rounds_before))),
        menus_(specs, rows.grams(coefficients_), coefficients_.rows()),
        slopes_(rows.slopes(coefficients_)),
        folds_(coefficients_.cols() / options.scores),
        drops_(Matrix::Zero(menus_.count(), folds_)) {}

  RoundsResult run() {
    RoundsResult result{{summary()}, coefficients_};
    const double first = result.rounds[0].test_risk;
    Index best = 0, last_advance = 0;
    double at_last_advance = first;
    for (Index round = 1; round <= most_rounds && round - last_advance <= patience; ++round) {
      checkpoint();
      refresh(round);
      if (!step()) break;
      result.rounds.push_back(summary());
      const double risk = result.rounds.back().test_risk;
      if (!(risk < result.rounds[best].test_risk)) continue;
      best = round;
      result.fold_coefficients = coefficients_;

      // Progress is judged against what has been gained, or what is left if that is less.
      if (at_last_advance - risk > least_progress * std::min(first - risk, std::abs(risk))) {
        last_advance = round;
        at_last_advance = risk;
      }
      if (std::abs(risk) < 1e-9 * (first - risk)) break;
    }
    result.rounds.resize(best + 1);
    return result;
  }

 private:
  auto fold_of(auto& stacked, Index fold) const {
    return stacked.middleCols(fold * options_.scores, options_.scores);
  }

  Round summary() const {
    const Index kept = options_.refit ? 1 : folds_;
    Round round{Matrix::Zero(coefficients_.rows(), options_.scores),
                drops_.rightCols(kept).rowwise().sum(), slopes_.train_risk.tail(kept).sum(),
                slopes_.test_risk.sum()};
    // As differences from one fold, so that what all folds agree on stays exact.
    const auto last = fold_of(coefficients_, folds_ - 1);
    for (Index f = folds_ - kept; f < folds_; ++f)
      round.coefficients += fold_of(coefficients_, f) - last;
    round.coefficients = last + round.coefficients / kept;
    return round;
  }

  void refresh(Index round) {
    if (adaptive_ && round % 2 == 0) {
      rows_.adapt(coefficients_, progress_at(options_.rounds_before + round));
      slopes_ = rows_.slopes(coefficients_);
      threshold_ = infinity;
    }
    // The menus only shape the directions, so a curvature that is somewhat out of date will do.
    const bool due = round >= 4 && std::has_single_bit(static_cast<std::size_t>(round));
    if (due && !options_.constant_curvature) menus_.refresh(rows_.grams(coefficients_));
  }

  /// The intercept and the designs with the highest merits above the threshold. Where that leaves
  /// some out, `threshold` rises to the best of those.
  std::vector<Index> choose(const std::vector<std::vector<Menu::Offer>>& offers, Index fold,
                            double& threshold) const {
    const auto merit = [&](Index j) { return offers[j][fold].merit; };
    std::vector<Index> active;
    for (Index j = 1; j < menus_.count(); ++j) {
      if (merit(j) > threshold) active.push_back(j);
    }
    std::ranges::stable_sort(active, std::greater{}, merit);
    if (length(active) > most_active) {
      threshold = std::min(merit(active[most_active]), options_.decay * merit(active[0]));
      active.resize(most_active);
    }
    active.push_back(0);
    std::ranges::sort(active);
    return active;
  }

  bool step() {
    const auto offers = menus_.offers(slopes_.z, coefficients_, options_.scores);
    double highest = 0;
    for (Index fold = 0; fold < folds_; ++fold) {
      double best = 0;
      for (Index j = 1; j < menus_.count(); ++j) best = std::max(best, offers[j][fold].merit);
      highest += best / folds_;
    }
    if (!(highest > 0 && std::isfinite(highest))) return false;
    threshold_ = std::max(options_.decay * std::min(threshold_, highest), reach * highest);

    Matrix directions = Matrix::Zero(coefficients_.rows(), coefficients_.cols());
    RowSums::Active active(folds_);
    std::vector<Vector> slopes(folds_), pulls(folds_), limits(folds_);
    parallel_for(folds_, 2.0 * coefficients_.rows(), [&](Index fold) {
      double threshold = threshold_;
      active[fold] = choose(offers, fold, threshold);
      const Index count = length(active[fold]);
      slopes[fold] = pulls[fold] = limits[fold] = Vector(count);
      const auto z = fold_of(slopes_.z, fold), current = fold_of(coefficients_, fold);
      auto direction = fold_of(directions, fold);
      for (Index a = 0; a < count; ++a) {
        const Index j = active[fold][a];
        const Menu::Offer& offer = offers[j][fold];
        menus_.part(direction, j) =
            menus_[j].fit(offer.item, menus_.part(z, j), menus_.part(current, j));
        // The intercept must be free to make up for the others' steps, even with no slope itself.
        if (j == 0 && direction.row(0).isZero(0)) direction.row(0).setOnes();
        slopes[fold][a] = menus_.part(direction, j).cwiseProduct(menus_.part(z, j)).sum();
        // Merit is quadratic in the slope, so this share of the slope is to remain.
        const double remaining = j == 0 ? 0 : std::sqrt(threshold / offer.merit);
        pulls[fold][a] = slopes[fold][a] * (1 - remaining);
        limits[fold][a] = menus_[j].monotone() ? 1 : infinity;
      }
    });

    const std::vector<Matrix> curvatures = rows_.curvatures(coefficients_, directions, active);
    Matrix drops = Matrix::Zero(drops_.rows(), folds_);
    for (Index fold = 0; fold < folds_; ++fold) {
      const Matrix& curvature = curvatures.at(fold);
      require(curvature.rows() == length(active[fold]), "a curvature has the wrong shape");
      const Vector lengths = step_lengths(curvature, pulls[fold], limits[fold], options_.damping);
      drops(active[fold], fold) = lengths.cwiseProduct(slopes[fold] - 0.5 * curvature * lengths);
      auto direction = fold_of(directions, fold);
      for (Index a = 0; a < lengths.size(); ++a)
        menus_.part(direction, active[fold][a]) *= lengths[a];
    }
    advance(directions, drops);
    return true;
  }

  /// Takes the change, cut back in any fold where the true risk rises.
  void advance(Matrix& change, const Matrix& drops) {
    constexpr int attempts = 8;
    RowSums::Slopes next;
    for (int attempt = 0; attempt <= attempts; ++attempt) {
      next = rows_.slopes(coefficients_ + change);
      bool settled = true;
      for (Index fold = 0; fold < folds_ && attempt < attempts; ++fold) {
        const double before = slopes_.train_risk[fold];
        // A smoothed gradient may lead slightly uphill in the exact risk, on the way down.
        const double allowance = (adaptive_ ? 0.25 : 1e-9) * std::abs(before);
        if (next.train_risk[fold] <= before + allowance) continue;
        fold_of(change, fold) *= attempt + 1 < attempts ? 0.3 : 0;
        settled = false;
      }
      if (settled) break;
    }
    coefficients_ += change;
    for (Index fold = 0; fold < folds_; ++fold) {
      const double predicted = drops.col(fold).sum();
      const double actual = slopes_.train_risk[fold] - next.train_risk[fold];
      if (predicted > 0) drops_.col(fold) += drops.col(fold) * (actual / predicted);
    }
    slopes_ = std::move(next);
  }

  RowSums& rows_;
  RoundOptions options_;
  Matrix coefficients_;
  bool adaptive_;
  Menus menus_;
  RowSums::Slopes slopes_;
  Index folds_;
  Matrix drops_;  // by design and fold
  double threshold_ = infinity;
};

}  // namespace

RoundsResult run_rounds(RowSums& rows, const std::vector<MenuSpec>& specs, Matrix coefficients,
                        const RoundOptions& options) {
  return Rounds(rows, specs, std::move(coefficients), options).run();
}

Vector surprises(RowSums& rows, const std::vector<MenuSpec>& specs, const Matrix& coefficients,
                 const RoundOptions& options) {
  rows.adapt(coefficients, progress_at(options.rounds_before));
  const Menus menus(specs, rows.grams(coefficients), coefficients.rows());
  const Matrix z = rows.slopes(coefficients).z;
  const Vector noise = rows.noise(coefficients);
  require(noise.size() == 2, "the noise has the wrong shape");
  const double precision = noise[0] > 0 ? noise[1] / noise[0] : 0;
  Vector result(menus.count());
  for (Index j = 0; j < menus.count(); ++j)
    result[j] = menus[j].surprise(menus.part(z, j), precision);
  return result;
}

}  // namespace cwboost
