// A curve as a line, smooth bends, a few jumps and corners, and roughness: each only on evidence.

#include "learner/curve.h"

#include <algorithm>
#include <cmath>

#include "penalised/smoother.h"
#include "penalised/trend.h"

namespace cwboost {
namespace {

/// A pattern of variances whose size is to be tuned.
struct Component {
  Trend::Prior shape;
  double smallest, largest;  ///< sizes that give about no degree of freedom, and all
};

/// Each knot adds about (variance · precision)^(1/power) / `per_df` degrees of freedom.
Component component(Trend::Prior shape, Vector information, double power, double per_df) {
  information = information.array().pow(1 / power);
  Vector sorted = information;
  std::ranges::sort(sorted);
  // A wide gap must not set the scale.
  const double total = information.cwiseMin(3 * sorted[3 * sorted.size() / 4]).sum();
  const auto size_for = [&](double df) {
    return total > 0 ? std::pow(df * per_df / total, power) : 0;
  };
  return {std::move(shape), size_for(0.6), size_for(std::pow(256, 1 / power) * information.size())};
}

class CurveSmoother : public Smoother {
 public:
  CurveSmoother(const Vector& positions, GramPtr gram, Index folds, Vector counts,
                const SmoothingOptions& options)
      : gram_(std::move(gram)),
        trend_(*gram_, positions),
        size_(positions.size()),
        counts_(std::move(counts)),
        options_(options),
        none_{Vector::Zero(size_), Vector::Zero(size_)},
        choices_(folds) {
    const Vector &gaps = trend_.gaps(), &mass = trend_.mass();
    Vector spans = Vector::Zero(size_), steps = spans;
    // A wide gap in a thin tail earns no more freedom than others, or two far rows would bend it.
    Vector sorted = gaps;
    std::ranges::sort(sorted);
    const double widest = 4 * sorted[3 * size_ / 4];
    for (Index j = 1; j + 1 < size_; ++j) spans[j] = std::min((gaps[j - 1] + gaps[j]) / 2, widest);
    // Nor does it bend where only a few rows lie beyond, unless rows are few everywhere.
    const double total = counts_.head(size_).sum();
    double before = counts_[0];
    for (Index j = 1; j + 1 < size_ && total > 20 * options.least_rows; before += counts_[j++]) {
      if (std::min(before, total - before - counts_[j]) < options.least_rows) spans[j] = 0;
    }
    // Steps are cheap where many rows are tied, so that the effect can jump at a value like zero.
    for (Index j = 0; j + 1 < size_; ++j)
      steps[j] = 2 + (mass[j] + mass[j + 1]) / std::max(mass.mean(), 1e-300);
    smooth_ = component({spans, none_.steps}, spans.array().cube() * mass.array(), 4, 2.8);
    rough_ = component({none_.bends, steps}, steps.cwiseProduct(mass), 2, 2);
  }

  double tune(Index fold, const Vector& b, double dispersion) override {
    Choice& choice = choices_[fold] = {};
    const Vector curve = b.head(size_);
    const double line = trend_.line_norm() > 0 ? std::pow(trend_.line().dot(curve), 2) /
                                                     trend_.line_norm() / dispersion
                                               : 0;
    choice.line_share = options_.generous ? 1 : line > 1 ? 1 - 1 / line : 0;
    double evidence = evidence_of(line) + tune_codes(choice, b, dispersion);
    if (size_ < 3) return evidence;
    const Search search{*this, trend_.observations(curve), dispersion};
    const auto [prior, gain] = search.best();
    if (gain > 0 || options_.generous) choice.prior = prior;
    return evidence + std::max(gain, 0.0);
  }

  Vector fit(Index fold, const Vector& b) const override {
    const Choice& choice = choices_[fold];
    const Vector curve = b.head(size_);
    Vector beta = Vector::Zero(b.size());
    if (choice.prior)
      beta.head(size_) = trend_.fit(trend_.observations(curve), *choice.prior, false).values;
    if (trend_.line_norm() > 0)
      beta.head(size_) +=
          choice.line_share * trend_.line().dot(curve) / trend_.line_norm() * trend_.line();
    // A code's effect is drawn towards the curve's mean, which it draws in turn.
    const auto own = gram_->band.row(0).tail(b.size() - size_).transpose().array();
    const Eigen::ArrayXd sums = b.tail(own.size()), drawn = 1 - choice.code_shares;
    const double weight = trend_.mass().sum() + (drawn * own).sum();
    const double level = weight > 0 ? (curve.sum() + (drawn * sums).sum()) / weight : 0;
    beta.tail(own.size()) = (own > 0).select(choice.code_shares * (sums / own - level), 0);
    return beta.array() + level;
  }

  Vector pull(Index, const Vector& b, const Vector& beta) const override {
    return b - gram_->times(beta);
  }

 private:
  struct Choice {
    std::optional<Trend::Prior> prior;
    double line_share = 0;
    Eigen::ArrayXd code_shares;
  };

  /// The indicators of codes and of NaN, each against the curve's mean.
  double tune_codes(Choice& choice, const Vector& b, double dispersion) const {
    const double mass = trend_.mass().sum();
    choice.code_shares.setZero(b.size() - size_);
    double evidence = 0;
    for (Index j = size_; j < b.size() && mass > 0; ++j) {
      const double own = gram_->band(0, j), rows = counts_[j];
      if (!(own > 0)) continue;
      const double difference = b[j] / own - b.head(size_).sum() / mass;
      const double t_squared = difference * difference / (1 / own + 1 / mass) / dispersion;
      // A handful of rows cannot show a large effect, however far out they lie.
      const double most = 1 / (1 + options_.least_rows / (rows * rows * rows));
      choice.code_shares[j - size_] =
          options_.generous ? most : std::clamp(1 - 1 / t_squared, 0.0, most);
      evidence += most * evidence_of(t_squared);
    }
    return evidence;
  }

  /// The search for the likeliest prior, given one fold's observations.
  struct Search {
    const CurveSmoother& curve;
    Vector y;
    double dispersion;

    struct Candidate {
      Trend::Prior breaks;
      double bend = 0, roughness = 0;
      double likelihood = -infinity, cost = 0;  // the cost of all but the bends
    };

    double merit(const Candidate& c) const {
      return c.likelihood - c.cost - (c.bend > 0) * curve.options_.bend_cost;
    }

    Trend::Prior prior(const Candidate& c, bool bends, bool roughness) const {
      return {c.breaks.bends + bends * c.bend * curve.smooth_.shape.bends,
              c.breaks.steps + roughness * c.roughness * curve.rough_.shape.steps};
    }

    /// Tunes the bends or the roughness over the whole range, then closely if that may matter.
    void tune(Candidate& c, bool bends, double to_beat = -infinity) const {
      constexpr double gained_by_refining = 3;
      const Component& part = bends ? curve.smooth_ : curve.rough_;
      const Trend::Prior base = prior(c, !bends, bends);
      const bool forced = bends && curve.options_.generous;
      double& size = bends ? c.bend : c.roughness;
      const auto choose = [&](const Trend::Batch& sizes, double cost) {
        const Trend::Batch found = curve.trend_.likelihoods(y, dispersion, base, part.shape, sizes);
        const auto worth = [&](Index k) {
          return found[k] + (forced ? 0.5 * std::log(sizes[k]) : sizes[k] > 0 ? -cost : 0);
        };
        Index best = 0;
        for (Index k = 1; k < Trend::batch; ++k) best = worth(k) > worth(best) ? k : best;
        size = sizes[best];
        c.likelihood = found[best];
      };
      Trend::Batch sizes{};
      const double ratio =
          part.smallest > 0 ? std::pow(part.largest / part.smallest, 1.0 / (Trend::batch - 2)) : 1;
      for (Index k = 1; k < Trend::batch; ++k)
        sizes[k] = k == 1 ? part.smallest : sizes[k - 1] * ratio;
      choose(sizes, 0);
      if (size == 0 ||
          c.likelihood + gained_by_refining + 0.05 * std::abs(c.likelihood - to_beat) < to_beat)
        return;
      const double finer = std::pow(ratio, 0.25);
      for (Index k = 1; k < Trend::batch; ++k)
        sizes[k] = k == 1 ? size / (finer * finer * finer) : sizes[k - 1] * finer;
      choose(sizes, bends ? curve.options_.bend_cost : 0);
    }

    /// Adds jumps and corners, one at a time, for as long as each pays for itself.
    void add_breaks(Candidate& c) const {
      // Bends take up part of a break, so one that scores only this much is still worth a trial.
      constexpr double worth_a_trial = 6;
      const SmoothingOptions& options = curve.options_;
      const auto counts = curve.counts_.head(curve.size_);
      const double least = options.least_rows * (1 - 1e-9), total = counts.sum();
      const double anywhere = std::log(curve.size_);
      for (Index count = 0; count < options.most_breaks; ++count) {
        const Trend::Fit fit = curve.trend_.fit(y, prior(c, true, true), true);
        Candidate best = c;
        for (const auto kind : {&Trend::Prior::steps, &Trend::Prior::bends}) {
          // A gap of most of the range, such as that next to a code, is the obvious place to jump.
          const auto place_cost = [&](Index j) {
            return kind == &Trend::Prior::steps && curve.trend_.gaps()[j] > 0.5 ? 0 : anywhere;
          };
          double highest = worth_a_trial, size = 0, before = 0;
          Index place = -1;
          for (Index j = 0; j + 1 < curve.size_; ++j) {
            before += counts[j];
            const double variance = (fit.variances.*kind)[j];
            if (before < least || total - before < least || !(variance > 0)) continue;
            const double t_squared = std::pow((fit.scores.*kind)[j], 2) / variance / dispersion;
            const double score = t_squared + 2 * (anywhere - place_cost(j));
            if (t_squared > 1 && score > highest * (1 + 1e-6))
              highest = score, place = j, size = (t_squared - 1) / variance;
          }
          if (place < 0) continue;
          Candidate trial = c;
          (trial.breaks.*kind)[place] += size;
          trial.cost += place_cost(place) + options.break_cost;
          tune(trial, true);
          if (c.roughness > 0) tune(trial, false);
          if (merit(trial) > merit(best) + 1e-6) best = std::move(trial);
        }
        if (best.cost == c.cost) return;
        c = std::move(best);
      }
    }

    /// The prior, and how much likelier it makes the data than a line does.
    std::pair<Trend::Prior, double> best() const {
      const Trend::Prior& none = curve.none_;
      const double straight = curve.trend_.likelihoods(y, dispersion, none, none, {})[0];
      Candidate smooth{none};
      tune(smooth, true);
      Candidate rough = smooth;
      add_breaks(smooth);
      rough.cost += curve.options_.roughness_cost;
      rough.bend *= 1e-2;
      tune(rough, false, merit(smooth) + rough.cost);
      if (rough.roughness > 0 && rough.likelihood > merit(smooth)) {
        tune(rough, true);
        add_breaks(rough);
        if (merit(rough) > merit(smooth)) smooth = rough;
      }
      return {prior(smooth, true, true), merit(smooth) - straight};
    }
  };

  GramPtr gram_;
  Trend trend_;
  Index size_;
  Vector counts_;
  SmoothingOptions options_;
  Trend::Prior none_;
  Component smooth_, rough_;
  std::vector<Choice> choices_;
};

/// A straight line follows a long tail if the effect is linear, and fails badly if it is not. So
/// the curve is also tried on a scale that has no such tail.
class EitherScale : public Smoother {
 public:
  EitherScale(std::unique_ptr<Smoother> plain, std::unique_ptr<Smoother> other, Index folds)
      : scales_{std::move(plain), std::move(other)}, chosen_(folds) {}

  double tune(Index fold, const Vector& b, double dispersion) override {
    const double plain = scales_[0]->tune(fold, b, dispersion) - caution;
    const double other = scales_[1]->tune(fold, b, dispersion);
    chosen_[fold] = other > plain;
    return std::max(plain, other);
  }
  Vector fit(Index fold, const Vector& b) const override {
    return scales_[chosen_[fold]]->fit(fold, b);
  }
  Vector pull(Index fold, const Vector& b, const Vector& beta) const override {
    return scales_[chosen_[fold]]->pull(fold, b, beta);
  }

 private:
  static constexpr double caution = 2;  // log likelihood that the plain scale must gain

  std::array<std::unique_ptr<Smoother>, 2> scales_;
  std::vector<int> chosen_;
};

}  // namespace

std::unique_ptr<Smoother> curve_smoother(const LearnerSpec& spec, const GramPtr& gram, Index folds,
                                         const Vector& counts, const SmoothingOptions& options) {
  const auto on = [&](const Vector& positions) {
    return std::make_unique<CurveSmoother>(positions, gram, folds, counts, options);
  };
  const auto other = drawn_in(spec.ladder->positions);
  if (!other) return on(spec.ladder->positions);
  return std::make_unique<EitherScale>(on(spec.ladder->positions), on(*other), folds);
}

}  // namespace cwboost
