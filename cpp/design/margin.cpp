#include "design/margin.h"

#include <algorithm>
#include <cmath>

#include "design/design.h"

namespace cwboost {
namespace {

using Kind = AxisShape::Kind;

bool is_broken_line(const AxisShape& shape) {
  return shape.kind == Kind::spline && shape.degree == 1 && !shape.cyclic && !shape.extrapolate;
}

/// A broken line's rows as the numbers of its functions, if every one lies on a knot or a code.
std::optional<Margin::Rows> on_knots(const Axis& axis, const Margin::Rows& rows) {
  const auto t = rows.values.array();
  const AxisShape& shape = axis.shape();
  const auto last = static_cast<std::uint32_t>(axis.curve_size() - 1);
  if (!std::ranges::all_of(t, [](double x) { return x == 0 || x == 1; })) return std::nullopt;
  if (!shape.missing && (rows.cells.array() == axis.missing_cell()).any()) return std::nullopt;
  Margin::Rows codes{
      rows.cells.array() + (t == 1 || rows.cells.array() >= last).cast<std::uint32_t>(),
      {},
      shape.breaks};
  codes.table.insert(codes.table.end(), shape.special.begin(), shape.special.end());
  if (shape.missing) codes.table.push_back(std::nan(""));
  return codes;
}

Margin::Rows locate(const Axis& axis, std::span<const Column> columns) {
  require(length(columns) == axis.column_count(), "an axis got the wrong number of columns");
  const Column& column = columns[0];
  for (const Column& other : columns)
    require(other.size == column.size, "columns differ in length");
  Margin::Rows rows;
  rows.cells.resize(column.size);
  if (axis.shape().kind == Kind::spline && axis.layout().width > 1 &&
      !is_broken_line(axis.shape())) {
    // Few distinct values are faster as codes, provided that their table is no larger than the map.
    const Index most = std::min(axis.layout().local_size(), column.size / 8);
    if (auto table = few_distinct(column, most); table && !table->empty()) {
      rows.table = std::move(*table);
      Vector values(column.size);
      for (Index i = 0; i < column.size; ++i) values[i] = column[i];
      rows.cells.setZero();
      search_sorted(rows.table.data(), length(rows.table), values.data(), column.size,
                    rows.cells.data());
      if (values.hasNaN()) {
        rows.cells = values.array().isNaN().select(length(rows.table), rows.cells);
        rows.table.push_back(std::nan(""));
      }
      return rows;
    }
  }
  rows.values.resize(column.size * axis.layout().values_per_row());
  axis.locate(columns, rows.cells.data(), rows.values.data());
  if (!is_broken_line(axis.shape())) return rows;
  auto codes = on_knots(axis, rows);
  return codes ? std::move(*codes) : std::move(rows);
}

/// Both ends and a sample between, blurred so that a model file holds no exact training value.
Vector rug_of(std::span<const double> values, const std::vector<double>& codes) {
  constexpr Index most = 96;
  const Index count = std::min(most, length(values));
  std::vector<double> ticks;
  for (Index i = 0; i < count; ++i) {
    const double value = values[i * length(values) / count];
    if (value == value && !std::ranges::count(codes, value)) ticks.push_back(value);
  }
  if (ticks.empty()) return {};
  const Eigen::Map<const Vector> sample(ticks.data(), length(ticks));
  auto quartile = [ranked = ticks](Index which) mutable {
    const auto at = ranked.begin() + which * length(ranked) / 4;
    std::ranges::nth_element(ranked, at);
    return *at;
  };
  // The middle half sets the grain, or one far code would round all other ticks to one value.
  const double middle = quartile(3) - quartile(1);
  const double spread = middle > 0 ? 2 * middle : sample.maxCoeff() - sample.minCoeff();
  const double grain = std::exp2(std::floor(std::log2(spread)) - 9);
  if (!(grain > 0)) return sample.head(1);
  return (sample / grain).array().round() * grain;
}

}  // namespace

Margin::Margin(std::shared_ptr<const Axis> axis, std::span<const Column> columns)
    : Margin(axis, locate(*axis, columns)) {}

Margin::Margin(std::shared_ptr<const Axis> axis, Rows rows)
    : axis_(std::move(axis)),
      rows_(std::move(rows)),
      located_(axis_->layout()),
      map_(axis_->map()) {
  if (!rows_.table.empty()) {
    located_ = {.cell_count = length(rows_.table)};
    map_ = std::make_shared<Sparse>(axis_->evaluate({rows_.table.data(), length(rows_.table)}));
  }
  require(rows_.values.size() == row_count() * located_.values_per_row(), "a margin is incomplete");
  const Index highest = row_count() ? rows_.cells.maxCoeff() : 0;
  require(highest < located_.cell_count, "a margin's cell is out of range");
  if (rows_.table.empty() && !axis_->shape().missing && highest >= axis_->missing_cell()) {
    map_ = std::make_shared<Sparse>(axis_->map_with_means());
  }
  const AxisShape& shape = axis_->shape();
  has_hats_ = (shape.kind == Kind::levels || is_broken_line(shape)) &&
              (rows_.table.empty() ? map_ == axis_->map() : length(rows_.table) == axis_->size());
  located_.cells = rows_.cells.data();
  located_.values = rows_.values.data();
}

std::shared_ptr<Margin> Margin::fit(const AxisShape& wanted, KnotRule rule, Index inner_knots,
                                    std::span<const Column> columns, const Vector& weights) {
  require(!columns.empty() && columns[0].size > 0, "an axis needs rows to be fitted to");
  const Index count = columns[0].size;
  require(weights.size() == 0 || weights.size() == count, "there must be one weight for each row");
  // Several passes follow, so a strided column is gathered once.
  Column column = columns[0];
  Vector gathered;
  if (column.stride != 1 && columns.size() == 1) {
    gathered.resize(count);
    for (Index i = 0; i < count; ++i) gathered[i] = column[i];
    column = {gathered.data(), count};
    columns = {&column, 1};
  }
  const std::span<const double> values(column.data, column.stride == 1 ? count : 0);
  const auto axis = std::make_shared<Axis>(fit_shape(wanted, rule, inner_knots, values, weights));
  const auto margin = std::make_shared<Margin>(axis, columns);
  Vector mean(axis->size());
  Design(margin).project(weights.size() ? weights.data() : nullptr, mean.data());
  const bool numeric = wanted.kind == Kind::spline || wanted.kind == Kind::polynomial;
  axis->describe_training_rows(mean / (weights.size() ? weights.sum() : count),
                               numeric ? rug_of(values, wanted.special) : Vector());
  return margin;
}

std::shared_ptr<Margin> Margin::subset(const RowIndices& chosen) const {
  const Index width = located_.values_per_row();
  Rows rows{Cells(chosen.size()), Vector(chosen.size() * width), rows_.table};
  for (Index i = 0; i < chosen.size(); ++i) {
    rows.cells[i] = rows_.cells[chosen[i]];
    for (Index j = 0; j < width; ++j)
      rows.values[i * width + j] = rows_.values[chosen[i] * width + j];
  }
  return std::make_shared<Margin>(axis_, std::move(rows));
}

}  // namespace cwboost
