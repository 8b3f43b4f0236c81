#pragma once

#include "design/design.h"
#include "learner/learner.h"
#include "learner/row_learner.h"

namespace cwboost {

/// The rows behind a term: a design, or else an opaque learner.
struct TermRows {
  std::shared_ptr<const Design> design;
  std::shared_ptr<const RowLearner> opaque;

  TermRows subset(const RowIndices& rows) const {
    if (design) return {design->subset(rows), nullptr};
    return {nullptr, std::make_shared<RowLearnerSubset>(opaque, rows)};
  }
};

/// A term, ready to be fitted under some weights.
struct Candidate {
  Index term;
  TermRows rows;
  GramPtr gram;
  std::shared_ptr<const Learner> learner;
};

/// A learner's fit to the gradient r.
struct Proposal {
  const Candidate* candidate = nullptr;
  Fit fit;           ///< an opaque learner's parameters are its coefficients
  Vector values;     ///< opaque learners only: the fit in each row
  double slope = 0;  ///< Σ w·r·fit, the rate at which the risk falls along the fit
  double gain = 0;   ///< opaque learners only
};

/// From z = B'Wr.
Proposal propose(const Candidate& candidate, const MatrixView& z);
/// From the rows: `descent` is w·r, and empty `weights` mean ones.
Proposal propose(const Candidate& candidate, const Matrix& descent, const Vector& weights);

}  // namespace cwboost
