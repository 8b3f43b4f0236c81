#pragma once

#include "basis/axis.h"
#include "basis/knots.h"

namespace cwboost {

/// The rows of one feature, located on an axis. A design is one margin or the product of several.
class Margin {
 public:
  using Cells = Eigen::Matrix<std::uint32_t, Eigen::Dynamic, 1>;
  /// The rows as kept, for pickling. With `table`, cells are codes into these few values.
  struct Rows {
    Cells cells;
    Vector values;
    std::vector<double> table;
  };

  /// Rows on an axis that has been fitted already.
  Margin(std::shared_ptr<const Axis> axis, std::span<const Column> columns);
  Margin(std::shared_ptr<const Axis> axis, Rows rows);
  /// Fits an axis to training rows; see `fit_shape`. Empty `weights` mean ones.
  static std::shared_ptr<Margin> fit(const AxisShape& wanted, KnotRule rule, Index inner_knots,
                                     std::span<const Column> columns, const Vector& weights);
  std::shared_ptr<Margin> subset(const RowIndices& chosen) const;

  const std::shared_ptr<const Axis>& axis() const { return axis_; }
  const Rows& rows() const { return rows_; }
  Index row_count() const { return rows_.cells.size(); }
  const Located& located() const { return located_; }
  const std::shared_ptr<const Sparse>& map() const { return map_; }

  /// Whether its rows are levels, or lie on a broken line that knows them all; see `Hats`.
  bool has_hats() const { return has_hats_; }

  Margin(const Margin&) = delete;

 private:
  std::shared_ptr<const Axis> axis_;
  Rows rows_;
  Located located_;
  bool has_hats_;
  std::shared_ptr<const Sparse> map_;
};

}  // namespace cwboost
