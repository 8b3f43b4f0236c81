#include "newton/lower_order.h"

#include <algorithm>
#include <numeric>

namespace cwboost {

Matrix lower_order_part(const Banded& gram, const std::vector<Index>& sizes, const Matrix& values) {
  require(
      sizes.size() >= 2 && std::ranges::min(sizes) > 0 && values.rows() == gram.size() &&
          std::accumulate(sizes.begin(), sizes.end(), Index{1}, std::multiplies{}) == gram.size(),
      "a product has the wrong size");
  const Index last = sizes.back(), outer = gram.size() / last;

  // Each coefficient belongs to one of the outer part's, and to one of each inner part's.
  Eigen::Matrix<Index, Eigen::Dynamic, Eigen::Dynamic> places(length(sizes) - 1, gram.size());
  Index inner = 0;
  for (Index part = 0, stride = last; part < places.rows(); ++part) {
    const Index dropped = sizes[places.rows() - 1 - part];
    for (Index i = 0; i < gram.size(); ++i)
      places(part, i) = inner + i / (stride * dropped) * stride + i % stride;
    inner += gram.size() / dropped;
    stride *= dropped;
  }
  Banded outer_gram(outer, (gram.bandwidth() + last - 1) / last);
  Matrix cross = Matrix::Zero(outer, inner), inner_gram = Matrix::Zero(inner, inner);
  const auto add = [&](Index i, Index j, double value) {
    if (i / last >= j / last) outer_gram.lower(i / last, j / last) += value;
    for (const Index b : places.col(j)) {
      cross(i / last, b) += value;
      for (const Index a : places.col(i)) inner_gram(a, b) += value;
    }
  };
  for (Index j = 0; j < gram.size(); ++j) {
    add(j, j, gram.band(0, j));
    for (Index k = 1; k <= gram.bandwidth() && j + k < gram.size(); ++k) {
      if (gram.band(k, j) == 0) continue;
      add(j + k, j, gram.band(k, j));
      add(j, j + k, gram.band(k, j));
    }
  }
  // Some functions lie in several parts; a slight ridge shares them out.
  const double ridge = 1e-9 * gram.trace() / gram.size();
  outer_gram.band.row(0).array() += ridge;
  inner_gram.diagonal().array() += ridge;

  const Matrix weighted = gram.times(values);
  Matrix part = Matrix::Zero(outer + inner, values.cols());
  auto first = part.topRows(outer), second = part.bottomRows(inner);
  for (Index i = 0; i < gram.size(); ++i) {
    first.row(i / last) += weighted.row(i);
    for (const Index a : places.col(i)) second.row(a) += weighted.row(i);
  }

  // The outer part may have a large factor, so it is eliminated in banded form.
  const BandedSolver outer_solver(outer_gram);
  Matrix carried = cross;
  outer_solver.solve(carried);
  const BandedSolver inner_solver(Banded::from_dense(inner_gram - cross.transpose() * carried));
  second -= carried.transpose() * first;
  inner_solver.solve(second);
  outer_solver.solve(first);
  first -= carried * second;
  return part;
}

}  // namespace cwboost
