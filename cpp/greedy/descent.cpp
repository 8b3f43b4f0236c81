#include "greedy/descent.h"

#include <map>

namespace cwboost {

Matrix Setting::scores() const {
  using ByRow = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  const Index columns = path.start.size();
  std::map<Index, Matrix> totals;
  for (Index step = 0, begin = 0; step < length(path.term); begin = path.value_end[step++]) {
    const Index term = path.term[step], rows = (path.value_end[step] - begin) / columns;
    Matrix& total = totals[term];
    if (!total.size()) total.setZero(problem.terms[term].rows.design->size(), columns);
    total.middleRows(path.first[step], rows) +=
        Eigen::Map<const ByRow>(&path.values[begin], rows, columns);
  }
  Matrix scores = starting_scores(problem.targets.rows(), path.start, problem.offset);
  for (const auto& [term, total] : totals)
    problem.terms[term].rows.design->accumulate(total, 0, scores);
  return scores;
}

Step scaled_step(const Proposal& proposal, double length, double drop) {
  Step step{
      proposal.candidate->term, {proposal.fit.first, length * proposal.fit.coefficients}, drop};
  if (!proposal.candidate->rows.design) step.opaque_fit = proposal.opaque_fit;
  return step;
}

}  // namespace cwboost
