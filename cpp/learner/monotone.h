#pragma once

#include "common/banded.h"

namespace cwboost {

/// Minimises β'Aβ − 2z'β while the first `ordered` entries of `current + β` rise (or fall).
class MonotoneSolver {
 public:
  MonotoneSolver(Banded penalised, int direction, Index ordered);
  /// `current` must be in order already.
  Vector solve(const Vector& z, const Vector& current) const;

 private:
  /// The minimiser among those whose neighbours j, j + 1 are equal wherever `tied[j]`.
  Vector solve_tied(const Vector& target, const std::vector<char>& tied) const;

  Banded matrix_;
  int direction_;
  Index ordered_;
};

}  // namespace cwboost
