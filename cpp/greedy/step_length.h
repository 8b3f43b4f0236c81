#pragma once

#include "greedy/position.h"

namespace cwboost {

/// Decides how far to go along each chosen fit. A fixed rate ν is the published rule, but it
/// overshoots or crawls when the loss's curvature is far from 1. The automatic length is
/// ν·α*ᵇ for the best length α*, where b rises smoothly from 0 to 1 as the scaling gets worse.
class StepLength {
 public:
  StepLength(const BoostOptions& options, const Loss& loss)
      : options_(options),
        quadratic_(loss.traits().quadratic),
        exact_curvature_(loss.traits().exact_curvature) {
    if (!loss.traits().scaled_gradient) blend_ = 1;
    if (quadratic_) blend_ = 0;
  }

  /// Moves along the fit, and returns the length taken.
  double take(Position& position, const Proposal& proposal) {
    const double rate = options_.learning_rate;
    const auto moved = [&](double length) { return position.move(proposal, length), length; };
    if (options_.step == StepRule::fixed) return moved(rate);
    if (options_.step == StepRule::line_search) {
      return moved(rate * position.best_length(proposal, 1e-9));
    }
    if (!blend_) blend_ = blend_for(position, proposal);
    double length = rate;
    if (*blend_ > 0) {
      double best = exact_curvature_ ? position.newton_length(proposal) : infinity;
      const bool searched = !(best <= trusted_growth * searched_best_);
      if (searched) best = searched_best_ = position.best_length(proposal, 1e-3);
      length = std::min(rate * std::pow(best, *blend_), best);
      if (searched) return moved(length);
    }
    if (position.move(proposal, length) >= 0) return length;
    position.move(proposal, -length);
    return moved(std::min(length, position.best_length(proposal, quadratic_ ? 1e-12 : 1e-6)));
  }

 private:
  /// The published step is well scaled if the curvature is at least `least_curvature`, and either
  /// at most `most_curvature` or so low that the step is at most `largest_share` of Newton's.
  static constexpr double least_curvature = 0.2, most_curvature = 2, largest_share = 0.15;
  /// b reaches 1 at this many times those limits.
  static constexpr double ramp = 4;
  /// Newton's length stands in for α* up to this many times the last α* that was searched for.
  /// Where the curvature vanishes it can be so long that stepping back would lose digits.
  static constexpr double trusted_growth = 100;

  /// By the mean curvature along the first fit, which is measured since a loss's may be a stand-in.
  double blend_for(const Position& position, const Proposal& proposal) const {
    const double nudge = 1e-2 * position.best_length(proposal, 0.1);
    const double curvature =
        (proposal.slope - position.slope_at(proposal, nudge)) / (nudge * proposal.squared_norm);
    if (!(curvature > 0)) return 1;
    const double steepest = std::max(most_curvature, largest_share / options_.learning_rate);
    const double excess = std::max(least_curvature / curvature, curvature / steepest);
    return std::clamp(std::log(excess) / std::log(ramp), 0.0, 1.0);
  }

  BoostOptions options_;
  bool quadratic_, exact_curvature_;
  double searched_best_ = 0;
  std::optional<double> blend_;  // settled at the first iteration
};

}  // namespace cwboost
