#pragma once

#include "learner/monotone.h"
#include "learner/spec.h"

namespace cwboost {

/// A learner's normal equations in its free coefficients γ, where β = span·γ.
struct NormalEquations {
  NormalEquations(const LearnerSpec& spec, const GramPtr& gram);

  /// The λ that the spec states, directly or by its degrees of freedom.
  double stated_lambda(const LearnerSpec& spec) const;
  bool mapped() const { return dense_span.size() || sparse_span.size(); }
  /// span'·z, and span·γ.
  Matrix reduce(const MatrixView& z) const;
  Matrix expand(Matrix gamma) const;

  GramPtr gram, penalty;  ///< the penalty may be null
  Matrix dense_span;
  Sparse sparse_span;
  int monotone;
  Index ordered;
};

/// β = (G + λK)⁻¹z, under any constraint. Both solvers fit their learners with it.
class PenalisedSystem {
 public:
  PenalisedSystem(std::shared_ptr<const NormalEquations> equations, double lambda);

  const NormalEquations& equations() const { return *equations_; }
  double lambda() const { return lambda_; }
  const BandedSolver& solver() const { return solver_; }

  /// A fit for each column. If monotone, `current` plus the fit is in order; empty means zeros.
  Matrix fit(const MatrixView& z, const MatrixView& current = Matrix()) const;
  /// z'(G + λK)⁻¹z for each column: twice the penalised gain, without any constraint.
  Vector forms(const MatrixView& z) const;
  /// tr S, for the hat matrix S.
  double hat_trace() const;

 private:
  PenalisedSystem(std::shared_ptr<const NormalEquations> equations, double lambda,
                  const Banded& penalised);

  std::shared_ptr<const NormalEquations> equations_;
  double lambda_;
  BandedSolver solver_;
  std::optional<MonotoneSolver> constrained_;
};

}  // namespace cwboost
