#include "greedy/candidates.h"

namespace cwboost {

Proposal propose(const Candidate& candidate, const MatrixView& z) {
  Proposal proposal{&candidate, candidate.learner->fit(z), {}};
  const Matrix& beta = proposal.fit.coefficients;
  proposal.slope = beta.cwiseProduct(z.middleRows(proposal.fit.first, beta.rows())).sum();
  return proposal;
}

Proposal propose(const Candidate& candidate, const Matrix& descent, const Vector& weights) {
  if (candidate.rows.design) {
    Matrix z(candidate.rows.design->size(), descent.cols());
    candidate.rows.design->project(descent, z);
    return propose(candidate, z);
  }
  require(descent.cols() == 1, "a custom learner needs a loss with one score");
  const Vector all = weights.size() ? weights : Vector::Ones(descent.rows());
  const Vector residuals = (all.array() > 0).select(descent.col(0).cwiseQuotient(all), 0);
  Proposal proposal{&candidate, {0, candidate.rows.opaque->fit(residuals, all)}, {}};
  proposal.values = candidate.rows.opaque->predict(proposal.fit.coefficients);
  require(proposal.values.size() == all.size(), "a custom learner must predict every row");
  proposal.slope = proposal.values.dot(descent.col(0));
  proposal.gain = 2 * proposal.slope - proposal.values.cwiseAbs2().dot(all);
  return proposal;
}

}  // namespace cwboost
