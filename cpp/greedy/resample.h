#pragma once

#include "greedy/booster.h"

namespace cwboost {

/// A booster's problem under other weights, each of which may have test rows.
class Refits {
 public:
  struct Draw {
    Resample rows;
    Matrix y;  ///< other targets, or empty
  };
  struct Result {
    Path path;
    std::vector<double> test_risk;  ///< from iteration 0
  };

  /// If `most_learners` is positive, a refit ends once it has selected so many distinct terms.
  /// `whole` must outlive this, and is left as it is.
  Refits(const Booster& whole, std::vector<Draw> draws, Index most_learners);

  /// Boosts all, in parallel. With `pause`, they stay in memory to be trained further, and the
  /// results have no paths.
  std::vector<Result> train(Index until, bool pause);

 private:
  struct Running {
    Booster::Loggers loggers;
    std::unique_ptr<Booster> booster;
  };
  Running start(const Draw& draw) const;

  const Booster& whole_;
  std::vector<Draw> draws_;
  Index most_learners_;
  std::vector<Running> running_;
};

}  // namespace cwboost
