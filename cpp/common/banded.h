#pragma once

#include "common/types.h"

namespace cwboost {

/// A symmetric matrix kept as its lower band: band(k, j) is entry (j + k, j).
/// Diagonal and dense matrices are the two extremes, so one type serves every learner.
struct Banded {
  Matrix band;

  Banded() = default;
  /// Zeros.
  Banded(Index size, Index bandwidth);
  static Banded from_dense(const Matrix& symmetric);

  Index size() const { return band.cols(); }
  Index bandwidth() const { return band.rows() - 1; }
  double trace() const { return band.row(0).sum(); }
  double& lower(Index row, Index column) { return band(row - column, column); }

  Matrix times(const MatrixView& right) const;
  /// x'Ax
  double quadratic_form(const double* x) const;
  /// This matrix + scale · other.
  Banded plus(double scale, const Banded& other) const;
};

/// LDL' of a positive semi-definite band. Null directions get coefficient zero.
class BandedSolver {
 public:
  explicit BandedSolver(const Banded& matrix);

  /// x ← A⁻¹x
  void solve(double* x) const;
  /// Likewise for each column, many at a time.
  void solve(MatrixSpan columns) const;
  /// The number of directions that are not null, and the log of the determinant over them.
  Index rank() const { return (factor_.row(0).array() != 0).count(); }
  double log_determinant() const;
  /// z'A⁻¹z for each column of z, at the cost of half a solve, many columns at a time.
  Vector inverse_forms(const MatrixView& z) const;

 private:
  Matrix factor_;  // 1/D in the first row, L below it
};

/// The traces of the hat matrix S of the smoother (G + λK)⁻¹, without forming it.
struct HatTraces {
  double hat;       ///< tr S
  double residual;  ///< tr(2S − S'S), the degrees of freedom
};
HatTraces hat_traces(const Banded& gram, const Banded& penalty, double lambda);

}  // namespace cwboost
