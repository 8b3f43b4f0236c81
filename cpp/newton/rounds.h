#pragma once

#include "newton/menu.h"
#include "newton/row_sums.h"

namespace cwboost {

struct RoundOptions {
  Index scores = 1;
  bool constant_curvature = false;
  /// The last fold has all the rows and is the model; the others only choose the stop.
  bool refit = false;
  Index rounds_before = 0;  ///< in earlier stages of the same fit
  double damping = 0;       ///< spreads a step over correlated directions, as a ridge does
  double decay = 0.75;      ///< of the merit threshold, in each round
};

/// The state after a round. `coefficients` are the model's: the folds' mean, or the refit's.
struct Round {
  Matrix coefficients;
  Vector drops;  ///< by design, the fall in summed training risk so far
  double train_risk, test_risk;
};

struct RoundsResult {
  std::vector<Round> rounds;  ///< from the start to the lowest test risk
  Matrix fold_coefficients;   ///< at the last of them
};

/// Boosts all folds in lockstep from `coefficients`, until their pooled test risk stops falling.
///
/// A round fits every learner to the gradient, then moves along the best fits at once, each until
/// its merit has fallen to a threshold that sinks from round to round. That is where many small
/// greedy steps would end, but it costs two passes over the rows and no cross-Gram block.
/// Design 0 is the intercept.
RoundsResult run_rounds(RowSums& rows, const std::vector<MenuSpec>& specs, Matrix coefficients,
                        const RoundOptions& options);

/// For each design, how far its best learner's merit lies above that of noise, as a normal score.
Vector surprises(RowSums& rows, const std::vector<MenuSpec>& specs, const Matrix& coefficients,
                 const RoundOptions& options);

}  // namespace cwboost
