#pragma once

#include "newton/lockstep.h"
#include "penalised/smoother.h"

namespace cwboost {

struct RefitOptions : SmoothingOptions {
  double dispersion = 1;  ///< the gradient's variance over the curvature
  double rows = 1;        ///< in the last fold
  /// The evidence that a droppable term needs, and on top any log odds against one having an
  /// effect.
  double least_evidence = 0;
  Index tunings = 3;  ///< how often the penalties are chosen, with steps in between
  Index steps_between = 2, most_steps = 30;
  Index most_active = 64;
  /// Steps end once they would gain less than this, in units of the dispersion.
  double tolerance = 0.05;
  bool with_inverses = false;
};

struct RefitResult {
  Matrix coefficients;
  double train_risk, test_risk;  ///< of the last fold, and pooled
  /// On request, (G + S)⁻¹ of each term in the last fold, for each score in turn.
  std::vector<Matrix> inverses;
};

/// Minimises the penalised risk in every fold, choosing each term's penalty by restricted maximum
/// likelihood given the other terms. That needs no cross-Gram block, so it takes any number of
/// terms.
RefitResult penalised_refit(const FoldProblem& problem, const RefitOptions& options);

}  // namespace cwboost
