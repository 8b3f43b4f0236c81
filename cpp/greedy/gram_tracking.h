#pragma once

#include "greedy/candidates.h"
#include "greedy/cross_gram.h"

namespace cwboost {

/// The exact selector for the quadratic loss. It keeps every z = B'Wr up to date through
/// cross-Gram blocks, so that an iteration costs nothing per row.
class GramTracking {
 public:
  /// Whether an iteration here is cheaper than one of screening.
  static bool suits(const std::vector<Candidate>& candidates);

  GramTracking(const std::vector<Candidate>& candidates, std::shared_ptr<CrossGram> cross);

  /// Takes every z from the rows.
  void reset(const Matrix& descent);
  Proposal select();
  /// False once new columns have cost more time than screening would, or too much memory.
  bool can_afford(const Proposal& proposal) const;
  /// Follows a step of `length` along the last selection.
  void step(const Proposal& proposal, double length);

 private:
  auto z_of(Index learner) {
    return z_.middleRows(cross_->start(learner), candidates_[learner].gram->size());
  }

  const std::vector<Candidate>& candidates_;
  std::shared_ptr<CrossGram> cross_;
  Matrix z_;
  std::vector<Index> unbounded_;
  std::vector<double> bounds_, latest_;
  std::vector<bool> used_;
  Index winner_ = 0, steps_ = 0, columns_used_ = 0, entries_used_ = 0;
};

}  // namespace cwboost
