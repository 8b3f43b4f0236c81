#pragma once

#include "greedy/booster.h"

namespace cwboost {

struct Refit {
  Path path;
  std::vector<double> test_risk;  ///< from iteration 0
};

/// Boosts each resample, in parallel, for `iterations`, or until it has selected `most_learners`
/// distinct terms if that is positive. `whole` is left as it is.
std::vector<Refit> refit(const Booster& whole, const std::vector<Resample>& resamples,
                         Index iterations, Index most_learners);

}  // namespace cwboost
