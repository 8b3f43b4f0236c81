#include "newton/additive_part.h"

namespace cwboost {

Matrix additive_part(const Banded& gram, Index inner, const Matrix& surfaces) {
  require(inner > 0 && gram.size() % inner == 0 && surfaces.rows() == gram.size(),
          "a surface has the wrong size");
  const Index outer = gram.size() / inner;

  // The normal equations: each coefficient belongs to one function of each axis.
  Banded outer_gram(outer, (gram.bandwidth() + inner - 1) / inner);
  Matrix cross = Matrix::Zero(outer, inner), inner_gram = Matrix::Zero(inner, inner);
  const auto add = [&](Index i, Index j, double value) {
    if (i / inner >= j / inner) outer_gram.lower(i / inner, j / inner) += value;
    cross(i / inner, j % inner) += value;
    inner_gram(i % inner, j % inner) += value;
  };
  for (Index j = 0; j < gram.size(); ++j) {
    add(j, j, gram.band(0, j));
    for (Index k = 1; k <= gram.bandwidth() && j + k < gram.size(); ++k) {
      if (gram.band(k, j) == 0) continue;
      add(j + k, j, gram.band(k, j));
      add(j, j + k, gram.band(k, j));
    }
  }
  // The constant is on both axes; a slight ridge shares it out.
  const double ridge = 1e-9 * gram.trace() / gram.size();
  outer_gram.band.row(0).array() += ridge;
  inner_gram.diagonal().array() += ridge;

  const Matrix weighted = gram.times(surfaces);
  Matrix part(outer + inner, surfaces.cols());
  auto first = part.topRows(outer), second = part.bottomRows(inner);
  for (Index k = 0; k < surfaces.cols(); ++k) {
    const auto cells = weighted.col(k).reshaped(inner, outer);
    first.col(k) = cells.colwise().sum();
    second.col(k) = cells.rowwise().sum();
  }

  // The outer axis may be a large factor, so it is eliminated in banded form.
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
