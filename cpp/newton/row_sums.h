#pragma once

#include "common/banded.h"

namespace cwboost {

/// All that Newton rounds need from the rows. Every result adds over partitions of the rows, and
/// its size does not depend on their number.
///
/// Coefficients come stacked: rows for each design in turn, and K columns for each fold in turn.
class RowSums {
 public:
  struct Slopes {
    Matrix z;           ///< B'·(the training rows' negative gradient), stacked like coefficients
    Vector train_risk;  ///< summed, by fold
    Vector test_risk;
  };
  /// By fold, the designs that have a direction.
  using Active = std::vector<std::vector<Index>>;

  virtual ~RowSums() = default;
  virtual Slopes slopes(const Matrix& coefficients) = 0;
  /// Each design's B'HB, with the curvature H averaged over folds and scores.
  virtual std::vector<Banded> grams(const Matrix& coefficients) = 0;
  /// By fold, U'HU, where U has the values of one direction for each active design.
  virtual std::vector<Matrix> curvatures(const Matrix& coefficients, const Matrix& directions,
                                         const Active& active) = 0;
  /// The summed squared gradient and the summed curvature. Their ratio is the dispersion.
  virtual Vector noise(const Matrix& coefficients) = 0;
  /// Lets the loss re-estimate its state, and returns whether it has one.
  /// The test loss takes it only at `progress` 0, so that its risks can be compared.
  virtual bool adapt(const Matrix& coefficients, double progress) = 0;
  /// By fold, the states of the training loss (row 0) and of the test loss (row 1).
  virtual Matrix states() const = 0;
  virtual void set_states(const Matrix& states) = 0;
};

}  // namespace cwboost
