#pragma once

#include <memory>
#include <span>

#include "common/types.h"

namespace cwboost {

/// All that defines the basis functions of one feature. It holds no rows and is what gets saved.
struct AxisShape {
  enum class Kind { spline, polynomial, levels, dense };

  Kind kind = Kind::levels;
  int degree = 0;
  Index count = 0;             ///< levels, or dense columns
  std::vector<double> breaks;  ///< spline: the knots, both ends included
  bool uniform = false;        ///< spline: the breaks are evenly spaced
  bool cyclic = false;         ///< spline: the ends are one point
  bool extrapolate = false;    ///< spline: go on as a line beyond the ends, not as a constant
  double center = 0;           ///< polynomial: its powers are of (x − center) / scale
  double scale = 1;
  bool intercept = true;  ///< polynomial: includes the power 0
  bool missing = false;   ///< a last function indicates NaN
  Vector mean;            ///< the functions' training means, which stand in for unknown values
  Vector rug;             ///< roughly where the training values lie
  /// Rising codes. Each has an indicator, after the curve's functions and before that of NaN.
  std::vector<double> special{};
};

/// Where rows fall on an axis: a cell each, and a few local values.
/// These are the powers 1, t, … of an offset t in the cell, or else are `stored` in full.
struct Located {
  const std::uint32_t* cells = nullptr;
  const double* values = nullptr;
  Index cell_count = 1;
  Index width = 1;
  bool stored = false;

  Index local_size() const { return cell_count * width; }
  Index values_per_row() const { return stored ? width : width > 1; }
};

/// Basis functions as B = R·C: R holds each row's local values, and the map C is small and sparse.
class Axis {
 public:
  /// Throws if the shape is inconsistent, so a shape from a file is safe to pass.
  explicit Axis(AxisShape shape);

  const AxisShape& shape() const { return shape_; }
  Index size() const { return map_->cols(); }
  /// The functions before the indicators of codes and of NaN.
  Index curve_size() const { return size() - length(shape_.special) - shape_.missing; }
  Index column_count() const { return shape_.kind == AxisShape::Kind::dense ? shape_.count : 1; }
  /// Functions further apart than this never overlap.
  Index bandwidth() const;

  /// The layout that `locate` writes, with null pointers.
  const Located& layout() const { return layout_; }
  void locate(std::span<const Column> columns, std::uint32_t* cells, double* values) const;
  /// The cell of NaN.
  Index missing_cell() const { return missing_cell_; }

  /// C, without the means: enough for rows like the training rows.
  const std::shared_ptr<const Sparse>& map() const { return map_; }
  /// C for any rows.
  Sparse map_with_means() const;
  /// The functions' values at `points`, one row each.
  Sparse evaluate(const Column& points) const;

  void describe_training_rows(Vector mean, Vector rug);

 private:
  void make_guide();
  void locate_on_spline(const Column& column, std::uint32_t* cells, double* offsets) const;

  AxisShape shape_;
  Located layout_;
  Index missing_cell_ = 0;
  std::shared_ptr<const Sparse> map_;
  // For uneven knots: a value in each even slice of the range lies within `window_` cells from
  // here.
  std::vector<std::uint32_t> guide_;
  Index window_ = 1;
};

/// For each value, moves `found` on to the last of `window` entries of `sorted` from there that is
/// not above the value, if there is one.
void search_sorted(const double* sorted, Index window, const double* values, Index count,
                   std::uint32_t* found);

}  // namespace cwboost
