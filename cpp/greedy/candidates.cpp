#include "greedy/candidates.h"

namespace cwboost {

Proposal propose(const Candidate& candidate, const MatrixView& z) {
  Proposal proposal{&candidate, candidate.learner->fit(z), {}, {}};
  const Matrix& beta = proposal.fit.coefficients;
  proposal.slope = beta.cwiseProduct(z.middleRows(proposal.fit.first, beta.rows())).sum();
  proposal.squared_norm = squared_norm(*candidate.gram, proposal.fit);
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
  Proposal proposal;
  proposal.candidate = &candidate;
  proposal.opaque_fit = candidate.rows.opaque->fit(residuals, all);
  proposal.fit.coefficients.setOnes(1, 1);
  proposal.values = candidate.rows.opaque->predict(proposal.opaque_fit);
  require(proposal.values.size() == all.size(), "a custom learner must predict every row");
  proposal.slope = proposal.values.col(0).dot(descent.col(0));
  proposal.squared_norm = proposal.values.col(0).cwiseAbs2().dot(all);
  return proposal;
}

}  // namespace cwboost
