#pragma once

#include "newton/lockstep.h"

namespace cwboost {

struct RoundOptions {
  Index rounds_before = 0;        ///< in earlier stages of the same fit
  double damping = 0;             ///< spreads a step over correlated directions, as a ridge does
  double decay = 0.6;             ///< of the merit threshold, in each round
  double clear_merit = infinity;  ///< above this nothing can overfit, and a round decays twice
  double parsimony = 1;           ///< above 1, flexible learners must show more than their share
  Index most_active = 48;         ///< competing terms that move in one round
  Index most_rounds = 400;
  /// The fit ends after so many rounds that lower the test risk by less than that share.
  Index patience = 3;
  double least_progress = 1e-4;
  double least_risk = -infinity;  ///< it ends too once the last fold's training risk is below this
};

/// The last fold after a round, and the pooled risk on held-out rows.
struct Round {
  Matrix coefficients;  ///< only in the first stage of a fit, whose path a history keeps
  double train_risk, test_risk;
};

struct RoundsResult {
  std::vector<Round> rounds;  ///< from the start to the lowest test risk
  /// At the last of them: all folds' coefficients, and terms × folds of the fall in training risk.
  Matrix coefficients, drops;
};

/// Boosts all folds in lockstep, until their pooled test risk stops falling.
///
/// A round fits every learner to the gradient, then moves along the best fits at once, each until
/// its merit has fallen to a threshold that sinks from round to round. That is where many small
/// greedy steps would end, but it costs one pass over the rows and no cross-Gram block.
RoundsResult run_rounds(const FoldProblem& problem, const RoundOptions& options);

/// Terms × folds: how far a term's best learner's merit lies above that of noise, as a normal
/// score. `dispersion` is the gradient's variance over the curvature.
Matrix score_tests(const FoldProblem& problem, double dispersion);

}  // namespace cwboost
