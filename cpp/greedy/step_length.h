#pragma once

#include "greedy/position.h"

namespace cwboost {

/// Decides how far to go along each chosen fit. A fixed rate ν is the published rule, but it
/// diverges or stalls when the best length α* is far from 1; ν·α* is then taken in its place.
class StepLength {
 public:
  StepLength(const BoostOptions& options, const Loss& loss)
      : options_(options), quadratic_(loss.traits().quadratic) {
    if (options.step == StepRule::fixed) published_ = true;
    if (options.step == StepRule::line_search) published_ = false;
    if (options.step == StepRule::automatic && !loss.traits().scaled_gradient) published_ = false;
    if (options.step == StepRule::automatic && quadratic_) published_ = true;
  }

  /// Moves along the fit, and returns the length taken.
  double take(Position& position, const Proposal& proposal) {
    const double rate = options_.learning_rate;
    const bool automatic = options_.step == StepRule::automatic;
    if (published_ != true) {
      const double best = position.best_length(proposal, automatic ? 1e-3 : 1e-9);
      if (!published_) published_ = rate <= best && best <= well_scaled;
      if (!*published_) {
        const double length = (automatic ? std::min(rate, 1.0) : rate) * best;
        position.move(proposal, length);
        return length;
      }
    }
    if (position.move(proposal, rate) >= 0 || !automatic) return rate;
    position.move(proposal, -rate);
    const double best = std::min(rate, position.best_length(proposal, quadratic_ ? 1e-12 : 1e-6));
    position.move(proposal, best);
    return best;
  }

 private:
  static constexpr double well_scaled = 20;

  BoostOptions options_;
  bool quadratic_;
  std::optional<bool> published_;  // settled at the first iteration
};

}  // namespace cwboost
