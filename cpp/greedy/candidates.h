#pragma once

#include "learner/learner.h"
#include "problem/term.h"

namespace cwboost {

/// A term, ready to be fitted under some weights.
struct Candidate {
  Index term;
  TermRows rows;
  GramPtr gram;
  std::shared_ptr<const Learner> learner;
};

/// A direction in which to move the scores: most often a learner's fit to the gradient r.
struct Proposal {
  const Candidate* candidate = nullptr;
  Fit fit;                  ///< an opaque learner's is the multiplier 1
  std::string opaque_fit;   ///< as `RowLearner::fit` gave it
  Matrix values;            ///< with no design: the fit in each row
  double slope = 0;         ///< Σ w·r·fit, the rate at which the risk falls along the fit
  double squared_norm = 0;  ///< Σ w·fit²
  /// Of a penalty that is minimised along with the risk. `slope` is then net of the first.
  double penalty_slope = 0, penalty_curvature = 0;

  double gain() const { return 2 * slope - squared_norm; }
};

/// From z = B'Wr.
Proposal propose(const Candidate& candidate, const MatrixView& z);
/// From the rows: `descent` is w·r, and empty `weights` mean ones.
Proposal propose(const Candidate& candidate, const Matrix& descent, const Vector& weights);

}  // namespace cwboost
