#pragma once

#include "common/banded.h"

namespace cwboost {

/// All that Newton steps need from the rows. Every result adds over partitions of the rows, and
/// its size does not depend on their number.
///
/// Coefficients come stacked: rows for each design in turn, and K columns for each fold in turn.
/// The last fold has all the rows and is the model; the others show how it does on new rows.
class RowSums {
 public:
  struct Slopes {
    Matrix z;           ///< B'·(the training rows' negative gradient), stacked like coefficients
    Vector mass;        ///< the summed curvature, by column
    Vector train_risk;  ///< summed, by fold
    Vector test_risk;
  };

  virtual ~RowSums() = default;

  /// Only the `wanted` designs get their z, and the others zeros.
  virtual Slopes slopes(const Matrix& coefficients, const std::vector<Index>& wanted) = 0;
  /// Each design's B'HB in the last fold: for each score in turn, or with H averaged over them.
  virtual std::vector<Banded> grams(const Matrix& coefficients, bool by_score) = 0;
  /// Lets the loss re-estimate its state, and returns whether it has one.
  /// The test loss takes it at `progress` 0, so that its risks can be compared; and a dispersion
  /// also later, if `for_tests`.
  virtual bool adapt(const Matrix& coefficients, double progress, bool for_tests) = 0;
  /// By fold, the states of the training loss (row 0) and of the test loss (row 1).
  virtual Matrix states() const = 0;
};

}  // namespace cwboost
