#pragma once

#include "newton/lockstep.h"
#include "penalised/smoother.h"

namespace cwboost {

struct CalmingOptions : SmoothingOptions {
  double dispersion = 1, rows = 1;
  /// In what one degree of freedom takes from noise: detail below `faint` goes, unless the whole
  /// change would exceed `most_change`.
  double faint = 0, most_change = 0;
  /// Nor may any value move this far: where the curvature vanishes, B'HB is blind to a change.
  double most_shift = infinity;
};

/// The coefficients, with the last fold's curves rid of detail that is far below the noise. Their
/// straight parts and their codes stay as they are, and so do terms that are no free curves.
Matrix calmed(const FoldProblem& problem, const CalmingOptions& options);

}  // namespace cwboost
