#pragma once

#include "greedy/position.h"
#include "learner/system.h"

namespace cwboost {

/// Keeps the mandatory designs at the joint minimum of the summed loss + ½Σλγ'Kγ, given the rest
/// of the model. It takes Newton steps, and conjugate ones as far as its Hessian is not exact.
class MandatoryFit {
 public:
  /// The arguments must outlive it.
  MandatoryFit(const Problem& problem, const std::vector<Candidate>& candidates,
               Position& position);

  /// Scales each λ that stands for degrees of freedom by the loss's present mean curvature.
  void calibrate();
  /// Moves to the minimum, or until the summed risk would fall by less than `negligible`.
  void refit(double negligible, std::vector<Step>& steps);

 private:
  /// One term. Its free coefficients are `size` rows from `begin` of the stacked ones.
  struct Block {
    const Candidate* candidate;
    NormalEquations equations;
    Vector totals;  // B'w/√Σw
    double stated_lambda;
    bool by_df;
    Index size, begin = 0;
    double lambda = 0;
  };
  /// Neighbouring blocks whose Hessian is factorised as one. Only the first may be monotone.
  struct Group {
    std::vector<const Block*> blocks;
    Index size = 0;
    std::vector<Banded> hessians;  // by score
    std::vector<BandedSolver> solvers;
  };

  void factorise();
  Banded hessian(const Group& group, const double* curvature) const;
  Matrix penalty_times(const Matrix& stacked) const;
  Matrix descent() const;
  Matrix newton_step(const Matrix& descent) const;
  Proposal along(const Matrix& direction, const Matrix& descent) const;
  void record(const Matrix& change, double drop, std::vector<Step>& steps) const;

  const Problem& problem_;
  Position& position_;
  std::vector<Block> blocks_;
  std::vector<Group> groups_;
  Matrix coefficients_;
  double rounding_ = 0;  // a fall in the summed risk that is not worth a step
};

}  // namespace cwboost
