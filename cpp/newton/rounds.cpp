#include "newton/rounds.h"

#include <bit>
#include <cmath>

#include "common/parallel.h"
#include "newton/menu.h"

namespace cwboost {
namespace {

/// The threshold stays above this share of the best merit, or a fit that lags would lose sparsity.
constexpr double reach = 0.1;
/// A term whose merit is below this share of the next threshold rests, for at most so many rounds.
constexpr double resting_share = 0.5;
constexpr Index longest_rest = 3;
/// A smoothed gradient may lead this far uphill in the exact risk, on the way down.
constexpr double smoothed_allowance = 0.25;

/// A smoothed loss narrows as the rounds go by. Any narrower, and it would amplify rounding errors.
double progress_at(Index round) { return std::min(round * round / 4.0, 15.0); }

/// Roughly the nanoseconds that a solve takes for one of the terms.
double solve_cost(const Lockstep& at) {
  double entries = 0;
  for (Index j = 0; j < at.stack.count(); ++j) entries += at.gram(j)->band.size();
  return 300 + 2 * entries / at.stack.count();
}

class Rounds {
 public:
  Rounds(const FoldProblem& problem, const RoundOptions& options)
      : terms_(problem.terms),
        options_(options),
        adaptive_(
            problem.rows.adapt(problem.coefficients, progress_at(options.rounds_before), false)),
        at_(problem, false),
        cost_(solve_cost(at_)),
        menus_(terms_.size()),
        offers_(terms_.size()),
        merits_(terms_.size()),
        rested_(terms_.size()),
        drops_(Matrix::Zero(length(terms_), at_.folds())) {
    parallel_for(length(terms_), 100 * cost_,
                 [&](Index j) { menus_[j].emplace(terms_[j].spec, at_.gram(j)); });
  }

  RoundsResult run() {
    RoundsResult result{{summary()}, at_.coefficients, drops_};
    const double first = result.rounds[0].test_risk;
    Index best = 0, last_advance = 0;
    double at_last_advance = first, previous = first;
    for (Index round = 1; round <= options_.most_rounds; ++round) {
      checkpoint();
      refresh(round);
      if (!step(round - last_advance > 1)) break;
      result.rounds.push_back(summary());
      const double risk = result.rounds.back().test_risk;
      if (risk < result.rounds[best].test_risk) {
        best = round;
        result.coefficients = at_.coefficients;
        result.drops = drops_;
      }
      // Progress is judged against what has been gained, or what is left if that is less. A path
      // that began by rising, as that of a smoothed loss can, goes on for as long as it falls.
      const double least = options_.least_progress * std::min(first - risk, std::abs(risk));
      if (best == round ? at_last_advance - risk > least : best == 0 && risk < previous) {
        last_advance = round;
        at_last_advance = std::min(risk, first);
      }
      previous = risk;
      if (round - last_advance >= options_.patience + 2 * adaptive_ ||
          std::abs(risk) < 1e-9 * (first - risk) ||
          result.rounds.back().train_risk < options_.least_risk)
        break;
    }
    result.rounds.resize(best + 1);
    return result;
  }

 private:
  /// A lone intercept is free to make up for the others' steps, even with no slope itself.
  bool is_level(Index j) const { return j == 0 && at_.scores == 1; }

  Round summary() const {
    const Index last = at_.folds() - 1;
    return {options_.rounds_before ? Matrix() : at_.fold_of(at_.coefficients, last),
            at_.slopes.train_risk[last], at_.slopes.test_risk.sum()};
  }

  void refresh(Index round) {
    if (adaptive_ && round % 2 == 0) {
      at_.problem.rows.adapt(at_.coefficients, progress_at(options_.rounds_before + round),
                             options_.rounds_before == 0);
      at_.jump(at_.coefficients);
      threshold_ = infinity;
    }
    // The menus only shape the directions, so a curvature that is somewhat out of date will do.
    const bool due = round >= (options_.rounds_before ? 8 : 4) &&
                     std::has_single_bit(static_cast<std::size_t>(round));
    if (!due || at_.problem.constant_curvature) return;
    at_.renew_grams();
    parallel_for(length(terms_), 30 * cost_, [&](Index j) { menus_[j]->refresh(at_.gram(j)); });
  }

  /// By term and fold; a resting term offers nothing.
  using Offers = std::vector<std::vector<Menu::Offer>>;

  /// Merits are on the scale of the last fold, whatever a fold's rows.
  const Offers& renewed_offers() {
    Offers& offers = offers_;
    for (auto& own : offers) own.assign(at_.folds(), {});
    const Vector mass = at_.slopes.mass.reshaped(at_.scores, at_.folds()).colwise().sum();
    parallel_for(length(at_.watched), 3 * cost_ * tile_groups(at_.slopes.z.cols()), [&](Index k) {
      const Index j = at_.watched[k];
      offers[j] =
          menus_[j]->offers(at_.stack.part(at_.slopes.z, j), at_.stack.part(at_.coefficients, j),
                            at_.scores, options_.parsimony);
      for (Index f = 0; f < at_.folds(); ++f)
        offers[j][f].merit *=
            mass[f] > 0 ? at_.problem.priorities(j, f) * mass[at_.folds() - 1] / mass[f] : 0;
    });
    return offers;
  }

  /// The mandatory terms, and those with the highest merits above the threshold. Where that leaves
  /// some out, `threshold` rises to the best of those.
  std::vector<Index> choose(const Offers& offers, Index fold, double& threshold) const {
    const auto merit = [&](Index j) { return offers[j][fold].merit; };
    std::vector<Index> active;
    for (Index j = 0; j < length(terms_); ++j) {
      if (!terms_[j].mandatory && merit(j) > threshold) active.push_back(j);
    }
    if (length(active) > options_.most_active) {
      std::ranges::partial_sort(active, active.begin() + options_.most_active + 1, {},
                                [&](Index j) { return std::pair(-merit(j), j); });
      threshold = std::min(merit(active[options_.most_active]), options_.decay * merit(active[0]));
      active.resize(options_.most_active);
    }
    for (Index j = 0; j < length(terms_); ++j) {
      // At its optimum, a term's direction is only rounding error.
      if (terms_[j].mandatory && (is_level(j) || merit(j) > 1e-9 * threshold)) active.push_back(j);
    }
    std::ranges::sort(active);
    return active;
  }

  /// Each active term's best fit, and zeros for the others.
  Matrix fits(const Offers& offers, const FoldRows::Active& active) const {
    Matrix directions(at_.coefficients.rows(), at_.coefficients.cols());
    parallel_for(length(terms_), 2 * cost_ * tile_groups(directions.cols()), [&](Index j) {
      auto own = at_.stack.part(directions, j);
      own.setZero();
      std::map<Index, Matrix> by_item;
      for (Index f = 0; f < at_.folds(); ++f) {
        const bool possible = offers[j][f].merit > threshold_ || terms_[j].mandatory;
        if (!possible || !std::ranges::binary_search(active[f], j)) continue;
        Matrix& all = by_item[offers[j][f].item];
        if (!all.size()) {
          all = menus_[j]->fit(offers[j][f].item, at_.stack.part(at_.slopes.z, j),
                               at_.stack.part(at_.coefficients, j));
        }
        at_.fold_of(own, f) = at_.fold_of(all, f);
        if (is_level(j)) at_.fold_of(own, f).setOnes();
      }
    });
    return directions;
  }

  double decay() const {
    const double twice = options_.decay * options_.decay;
    return twice * threshold_ > options_.clear_merit ? twice : options_.decay;
  }

  /// Chooses the terms to look at in the next round. A fit that has stalled looks at all.
  void watch(const Offers& offers, bool stalled) {
    for (const Index j : std::exchange(at_.watched, {})) {
      merits_[j] = std::ranges::max(offers[j], {}, &Menu::Offer::merit).merit;
      rested_[j] = 0;
    }
    const double least = resting_share * decay() * threshold_;
    for (Index j = 0; j < length(terms_); ++j) {
      if (stalled || terms_[j].mandatory || merits_[j] > least || ++rested_[j] > longest_rest)
        at_.watched.push_back(j);
    }
  }

  bool step(bool stalled) {
    const Offers& offers = renewed_offers();
    const Index folds = at_.folds();
    double highest = 0;
    for (Index f = 0; f < folds; ++f) {
      double best = 0;
      for (Index j = 0; j < length(terms_); ++j)
        best = terms_[j].mandatory ? best : std::max(best, offers[j][f].merit);
      highest += best / folds;
    }
    if (!(highest > 0 && std::isfinite(highest))) return false;
    threshold_ = std::min(threshold_, highest);
    threshold_ = std::max(decay() * threshold_, reach * highest);
    watch(offers, stalled);

    FoldRows::Active active(folds);
    std::vector<double> thresholds(folds, threshold_);
    for (Index f = 0; f < folds; ++f) active[f] = choose(offers, f, thresholds[f]);
    Matrix directions = fits(offers, active), drops = Matrix::Zero(drops_.rows(), folds);
    const std::vector<Matrix> curvatures = at_.curvatures(directions, active);
    parallel_for(folds, 10'000, [&](Index f) {
      const Index count = length(active[f]);
      auto direction = at_.fold_of(directions, f);
      Vector slopes(count), pulls(count), least(count), most(count);
      Matrix damped = curvatures[f];
      for (Index a = 0; a < count; ++a) {
        const Index j = active[f][a];
        const Term& term = terms_[j];
        slopes[a] = at_.stack.part(direction, j)
                        .cwiseProduct(at_.stack.part(at_.fold_of(at_.slopes.z, f), j))
                        .sum();
        // Merit is quadratic in the slope, so this share of the slope is to remain.
        const double remaining = term.mandatory ? 0 : std::sqrt(thresholds[f] / offers[j][f].merit);
        pulls[a] = slopes[a] * (1 - remaining);
        least[a] = term.mandatory && !term.spec.monotone ? -infinity : 0;
        most[a] = term.spec.monotone ? 1 : infinity;
        if (!term.mandatory) damped(a, a) *= 1 + options_.damping;
      }
      const Vector lengths = bounded_lengths(damped, pulls, least, most);
      drops(active[f], f) = lengths.cwiseProduct(slopes - 0.5 * curvatures[f] * lengths);
      for (Index a = 0; a < count; ++a) at_.stack.part(direction, active[f][a]) *= lengths[a];
    });
    drops_ +=
        drops *
        at_.advance(std::move(directions), adaptive_ ? smoothed_allowance : 1e-9).asDiagonal();
    return true;
  }

  const std::vector<Term>& terms_;
  RoundOptions options_;
  bool adaptive_;
  Lockstep at_;
  double cost_;
  std::vector<std::optional<Menu>> menus_;
  Offers offers_;
  std::vector<double> merits_;  // when last watched, in the best fold
  std::vector<Index> rested_;
  Matrix drops_;
  double threshold_ = infinity;
};

}  // namespace

RoundsResult run_rounds(const FoldProblem& problem, const RoundOptions& options) {
  return Rounds(problem, options).run();
}

Matrix score_tests(const FoldProblem& problem, double dispersion) {
  const Lockstep at(problem, false);
  Vector units(at.coefficients.cols());
  for (Index f = 0; f < at.folds(); ++f) {
    double scale = 0;
    for (Index k = 0; k < at.scores; ++k) scale += at.gram_scale(f * at.scores + k) / at.scores;
    units.segment(f * at.scores, at.scores)
        .setConstant(dispersion > 0 ? 1 / std::sqrt(scale * dispersion) : 0);
  }
  Matrix tests(at.stack.count(), at.folds());
  parallel_for(tests.rows(), 60 * solve_cost(at), [&](Index j) {
    const Matrix z = at.stack.part(at.slopes.z, j) * units.asDiagonal();
    tests.row(j) = Menu(problem.terms[j].spec, at.gram(j)).score_tests(z, at.scores);
  });
  return tests;
}

}  // namespace cwboost
