#include "learner/monotone.h"

namespace cwboost {

MonotoneSolver::MonotoneSolver(Banded penalised, int direction, Index ordered)
    : matrix_(std::move(penalised)), direction_(direction), ordered_(ordered) {
  require(ordered >= 1 && ordered <= matrix_.size(), "a constraint has the wrong size");
}

// Merging tied neighbours into one unknown keeps the system banded.
Vector MonotoneSolver::solve_tied(const Vector& target, const std::vector<char>& tied) const {
  const Index size = matrix_.size();
  std::vector<Index> group(size, 0);
  for (Index j = 1; j < size; ++j) group[j] = group[j - 1] + !tied[j - 1];
  Banded merged(group.back() + 1, matrix_.bandwidth());
  Vector values = Vector::Zero(merged.size());
  for (Index j = 0; j < size; ++j) {
    values[group[j]] += target[j];
    for (Index i = j; i < std::min(size, j + matrix_.bandwidth() + 1); ++i) {
      const bool twice = i != j && group[i] == group[j];
      merged.lower(group[i], group[j]) += (1 + twice) * matrix_.band(i - j, j);
    }
  }
  BandedSolver(merged).solve(values.data());
  return values(group);
}

// A primal active-set method on the total θ = current + β, turned so that it rises.
Vector MonotoneSolver::solve(const Vector& z, const Vector& current) const {
  const Vector target = direction_ * (z + matrix_.times(current));
  const double negligible = 1e-13 * target.lpNorm<1>();
  Vector total = direction_ * current;
  std::vector<char> tied(matrix_.size(), false);
  for (Index j = 0; j + 1 < ordered_; ++j) tied[j] = total[j + 1] <= total[j];
  for (Index attempt = 0; attempt < 20 * ordered_; ++attempt) {
    const Vector best = solve_tied(target, tied);
    double reach = 1;
    Index blocking = -1;
    for (Index j = 0; j + 1 < ordered_; ++j) {
      const double now = std::max(total[j + 1] - total[j], 0.0), then = best[j + 1] - best[j];
      if (then < 0 && now / (now - then) < reach) reach = now / (now - then), blocking = j;
    }
    if (blocking >= 0) {
      total += reach * (best - total);
      tied[blocking] = true;
      continue;
    }
    total = best;
    // Release the tie that pulls hardest to open.
    const Vector pull = target - matrix_.times(total);
    double above = 0, hardest = negligible;
    for (Index j = ordered_ - 2; j >= 0; --j) {
      above += pull[j + 1];
      if (tied[j] && above > hardest) hardest = above, blocking = j;
    }
    if (blocking < 0) break;
    tied[blocking] = false;
  }
  return direction_ * total - current;
}

}  // namespace cwboost
