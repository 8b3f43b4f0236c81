#pragma once

#include <utility>

#include "greedy/problem.h"
#include "greedy/screening.h"

namespace cwboost {

/// The training scores, with the gradient and risk there, and the ways to move them along a fit.
class Position {
 public:
  /// `norm` measures how far the gradient travels. The arguments must outlive the position.
  Position(Loss& loss, Matrix scores, const Screening& norm);

  const Matrix& scores() const { return scores_; }
  const Matrix& descent() const { return descent_; }
  Matrix curvature() const;
  bool quadratic() const { return loss_.traits().quadratic; }
  double mean_risk() const { return (risk_ + loss_.constant()) / total_weight_; }
  /// A bound on the distance that the gradient has moved since this was last called.
  double take_travelled() { return std::exchange(travelled_, 0); }

  /// Starts afresh from other scores.
  void jump(Matrix scores);
  /// Lets an adaptive loss re-estimate its state.
  void adapt(double progress);
  /// Adds `length` × the fit, and returns the rate at which the risk would go on falling.
  double move(const Proposal& proposal, double length);
  /// That rate after `length`, without moving.
  double slope_at(const Proposal& proposal, double length) const;
  double newton_length(const Proposal& proposal) const;
  /// The length that minimises the risk along the fit, to a relative `tolerance` in its slope.
  double best_length(const Proposal& proposal, double tolerance) const;

 private:
  struct Sums;
  enum class Pass { move, slope, curvature };
  Sums sweep(const Proposal* proposal, double length, Pass pass) const;

  Loss& loss_;
  const Screening& norm_;
  // Only a `Pass::move` writes these.
  mutable Matrix scores_, descent_;
  double risk_ = 0, travelled_ = 0, total_weight_;
};

}  // namespace cwboost
