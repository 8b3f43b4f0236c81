#pragma once

#include "learner/spec.h"

namespace cwboost {

struct SmoothingOptions {
  /// What each further part of a curve must add to the log marginal likelihood.
  double bend_cost = 1, roughness_cost = 3;
  double break_cost = 1.5;  ///< for a jump or a corner, beside the log of the number of places
  Index most_breaks = 6;
  double least_rows = 10;  ///< on either side of a break, and behind the effect of a code
  /// For bands: nothing is shrunk to zero, and each penalty leaves a degree of freedom or so.
  bool generous = false;
};

/// β = (G + S)⁻¹b for one term and score, with a penalty S of its own for each fold.
///
/// S is chosen by the marginal likelihood of b, the term's partial residuals B'H(working response
/// less all other terms), whose noise has the covariance φG.
class Smoother {
 public:
  virtual ~Smoother() = default;

  /// Chooses the fold's penalty, and returns the log of how much likelier it makes b than no
  /// effect.
  virtual double tune(Index fold, const Vector& b, double dispersion) = 0;
  virtual Vector fit(Index fold, const Vector& b) const = 0;
  /// Sβ, for the β that was fitted to b.
  virtual Vector pull(Index fold, const Vector& b, const Vector& beta) const = 0;
};

/// One λ on the spec's penalty: that which it states, or else tuned.
std::unique_ptr<Smoother> ridge_smoother(const LearnerSpec& spec, const GramPtr& gram, Index folds,
                                         const SmoothingOptions& options);
/// A curve through its values at the ladder's positions. `counts` are the rows of each function.
std::unique_ptr<Smoother> curve_smoother(const LearnerSpec& spec, const GramPtr& gram, Index folds,
                                         const Vector& counts, const SmoothingOptions& options);

/// The evidence for one coefficient under its likeliest prior, given its squared t statistic.
inline double evidence_of(double t_squared) {
  return t_squared > 1 ? 0.5 * (t_squared - 1 - std::log(t_squared)) : 0;
}

}  // namespace cwboost
