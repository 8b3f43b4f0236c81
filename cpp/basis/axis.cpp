#include "basis/axis.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "basis/bspline.h"
#include "common/limits.h"
#include "common/simd.h"

namespace cwboost {
namespace {

using Kind = AxisShape::Kind;
constexpr Index chunk = 256, slices_per_cell = 8;

/// Where a value in the range lies among so many even slices of it.
double position(double value, double low, double range, int slices) {
  return (value - low) / range * slices;
}

void validate(const AxisShape& shape) {
  require(shape.degree >= 0 && shape.degree <= limits::degree, "the degree is beyond the limit");
  const auto& codes = shape.special;
  require(length(codes) <= limits::knots &&
              std::ranges::all_of(codes, [](double x) { return std::isfinite(x); }) &&
              std::ranges::adjacent_find(codes, std::greater_equal{}) == codes.end(),
          "special codes must be finite and rise");
  if (shape.kind == Kind::spline) {
    const auto& breaks = shape.breaks;
    require(breaks.size() >= 2 && length(breaks) <= limits::knots + 2,
            "the number of knots is beyond the limit");
    const double range = breaks.back() - breaks.front();
    require(range > 0 && std::isfinite(range), "the knots must span a finite range");
    for (Index j = 1; j < length(breaks); ++j) {
      require(breaks[j] > breaks[j - 1] || (shape.uniform && breaks[j] == breaks[j - 1]),
              "the knots must increase");
    }
    require(!(shape.cyclic && shape.extrapolate), "a cyclic spline has no ends to extend");
  } else if (shape.kind == Kind::polynomial) {
    require(std::isfinite(shape.center) && std::isfinite(shape.scale) && shape.scale > 0,
            "a polynomial needs a finite centre and scale");
    require(shape.degree > 0 || shape.intercept, "a polynomial needs at least one power");
  } else {
    const Index most = shape.kind == Kind::levels ? limits::coefficients : limits::dense_columns;
    require(shape.count > 0 && shape.count <= most, "the number of columns is beyond the limit");
    require(!shape.missing && shape.degree == 0 && codes.empty(),
            "only numeric axes have a degree, codes or a NaN column");
  }
}

/// Function j is local value `first + j`. Then come indicators of the cells from the second on.
std::shared_ptr<const Sparse> selection(Index rows, Index first, Index count, Index indicators,
                                        Index width) {
  auto map = std::make_shared<Sparse>(rows, count + indicators);
  map->reserve(Eigen::VectorXi::Ones(map->cols()));
  for (Index j = 0; j < count; ++j) map->insert(first + j, j) = 1;
  for (Index j = 0; j < indicators; ++j) map->insert((1 + j) * width, count + j) = 1;
  map->makeCompressed();
  return map;
}

}  // namespace

Axis::Axis(AxisShape shape) : shape_(std::move(shape)) {
  validate(shape_);
  const int degree = shape_.degree;
  layout_.stored = degree > 3 || shape_.kind == Kind::dense;
  layout_.width = shape_.kind == Kind::dense ? shape_.count : degree == 2 ? 4 : degree + 1;
  missing_cell_ = shape_.kind == Kind::spline   ? length(shape_.breaks) - 1
                  : shape_.kind == Kind::levels ? shape_.count
                                                : 1;
  missing_cell_ += length(shape_.special);
  layout_.cell_count = missing_cell_ + 1 + 2 * (shape_.kind == Kind::spline && shape_.extrapolate);
  const Index rows = layout_.local_size();
  if (shape_.kind == Kind::spline) {
    map_ = bspline_map(shape_, layout_.width);
    if (!shape_.uniform) make_guide();
  } else if (shape_.kind == Kind::polynomial) {
    map_ = selection(rows, !shape_.intercept, degree + shape_.intercept,
                     length(shape_.special) + shape_.missing, layout_.width);
  } else {
    map_ = selection(rows, 0, shape_.count, 0, 0);
  }
  if (shape_.mean.size() == 0) shape_.mean = Vector::Zero(size());
  require(shape_.mean.size() == size() && shape_.mean.allFinite(),
          "an axis needs one finite mean for each function");
}

void Axis::make_guide() {
  const std::vector<double>& breaks = shape_.breaks;
  const int cells = static_cast<int>(breaks.size()) - 1, slices = slices_per_cell * cells;
  guide_.assign(slices + 1, 0);
  for (int j = 1; j < cells; ++j) {
    const double at = position(breaks[j], breaks[0], breaks[cells] - breaks[0], slices);
    const int slice = std::min(static_cast<int>(at), slices - 1);
    window_ = std::max<Index>(window_, ++guide_[slice + 1] + 1);
  }
  std::partial_sum(guide_.begin(), guide_.end(), guide_.begin());
  for (std::uint32_t& first : guide_) first = std::min<std::uint32_t>(first, cells - window_);
}

void Axis::describe_training_rows(Vector mean, Vector rug) {
  shape_.mean = std::move(mean);
  shape_.rug = std::move(rug);
}

Index Axis::bandwidth() const {
  if (shape_.kind == Kind::levels) return 0;
  return shape_.kind == Kind::spline && !shape_.cyclic ? shape_.degree : size() - 1;
}

void search_sorted(const double* sorted, Index window, const double* values, Index count,
                   std::uint32_t* found) {
  // Many branch-free searches advance together, so that their loads overlap.
  for (Index first = 0; first < count; first += chunk) {
    for (auto left = static_cast<std::uint32_t>(window); left > 1; left -= left / 2) {
      for (Index i = first, end = std::min(first + chunk, count); i < end; ++i) {
        found[i] += (left / 2) & -std::uint32_t{sorted[found[i] + left / 2] <= values[i]};
      }
    }
  }
}

void Axis::locate_on_spline(const Column& column, std::uint32_t* cells, double* offsets) const {
  const std::vector<double>& breaks = shape_.breaks;
  const double low = breaks.front(), high = breaks.back(), range = high - low;
  const int intervals = static_cast<int>(breaks.size()) - 1, nan = static_cast<int>(missing_cell_);
  const Index count = column.size;
  std::array<double, chunk> x;
  for (Index i = 0; i < count; ++i) x[i] = column[i];
  if (shape_.cyclic) {
    for (Index i = 0; i < count; ++i) x[i] -= range * std::floor((x[i] - low) / range);
  }
  const auto clamped = [=](double value) {
    value = value > low ? value : low;
    return value < high ? value : high;
  };
  const int slices = shape_.uniform ? intervals : slices_per_cell * intervals;
  vectorised([&, low, range, count, slices] {
#pragma omp simd
    for (Index i = 0; i < count; ++i) {
      const double at = position(clamped(x[i]), low, range, slices);
      const int whole = static_cast<int>(at), slice = whole < slices ? whole : slices - 1;
      offsets[i] = at - slice;
      cells[i] = slice;
    }
  });
  if (!shape_.uniform) {
    for (Index i = 0; i < count; ++i) cells[i] = guide_[cells[i]];
    search_sorted(breaks.data(), window_, x.data(), count, cells);
  }
  vectorised([&, count, nan, knots = breaks.data()] {
    if (!shape_.uniform) {
#pragma omp simd
      for (Index i = 0; i < count; ++i) {
        const auto cell = static_cast<int>(cells[i]);
        offsets[i] = (clamped(x[i]) - knots[cell]) / (knots[cell + 1] - knots[cell]);
      }
    }
#pragma omp simd
    for (Index i = 0; i < count; ++i) cells[i] = x[i] == x[i] ? cells[i] : nan;
  });
  if (!shape_.extrapolate) return;
  const double first = shape_.uniform ? range / intervals : breaks[1] - low;
  const double last = shape_.uniform ? range / intervals : high - breaks[intervals - 1];
  for (Index i = 0; i < count; ++i) {
    if (!(x[i] < low || x[i] > high)) continue;
    cells[i] = nan + (x[i] < low ? 1 : 2);
    offsets[i] = x[i] < low ? (x[i] - low) / first : (x[i] - high) / last;
  }
}

void Axis::locate(std::span<const Column> columns, std::uint32_t* cells, double* values) const {
  const Column& column = columns[0];
  const Index width = layout_.width;
  if (shape_.kind == Kind::levels) {
    for (Index i = 0; i < column.size; ++i) {
      const double level = column[i];
      cells[i] =
          static_cast<std::uint32_t>(level >= 0 && level < shape_.count ? level : shape_.count);
    }
    return;
  }
  if (shape_.kind == Kind::dense) {
    for (Index i = 0; i < column.size; ++i) {
      cells[i] = 0;
      for (Index j = 0; j < width; ++j) {
        values[i * width + j] = std::isnan(columns[j][i]) ? shape_.mean[j] : columns[j][i];
      }
    }
    return;
  }
  std::array<double, chunk> offsets;
  for (Index first = 0; first < column.size; first += chunk) {
    const Column part = column.segment(first, std::min(chunk, column.size - first));
    if (shape_.kind == Kind::spline) {
      locate_on_spline(part, cells + first, offsets.data());
    } else {
      for (Index i = 0; i < part.size; ++i) {
        cells[first + i] = std::isnan(part[i]) ? missing_cell_ : 0;
        offsets[i] = std::isnan(part[i]) ? 0 : (part[i] - shape_.center) / shape_.scale;
      }
    }
    for (Index code = 0, codes = length(shape_.special); code < codes; ++code) {
      for (Index i = 0; i < part.size; ++i) {
        if (part[i] != shape_.special[code]) continue;
        cells[first + i] = missing_cell_ - codes + code;
        offsets[i] = 0;
      }
    }
    if (layout_.stored) {
      for (Index i = 0; i < part.size; ++i) {
        double* powers = values + (first + i) * width;
        powers[0] = 1;
        for (Index j = 1; j < width; ++j) powers[j] = powers[j - 1] * offsets[i];
      }
    } else if (width > 1) {
      std::copy_n(offsets.data(), part.size, values + first);
    }
  }
}

Sparse Axis::map_with_means() const {
  if (shape_.missing) return *map_;
  Sparse unknown(map_->rows(), size());
  unknown.reserve(Eigen::VectorXi::Ones(size()));
  for (Index j = 0; j < size(); ++j) {
    unknown.insert(missing_cell_ * layout_.width, j) = shape_.mean[j];
  }
  return *map_ + unknown;
}

Sparse Axis::evaluate(const Column& points) const {
  require(column_count() == 1, "a dense axis is its own values");
  const Index width = layout_.width;
  std::vector<std::uint32_t> cells(points.size);
  Vector values(points.size * layout_.values_per_row());
  locate({&points, 1}, cells.data(), values.data());
  std::vector<Eigen::Triplet<double>> entries;
  for (Index i = 0; i < points.size; ++i) {
    double power = 1;
    for (Index j = 0; j < width; ++j) {
      if (j > 0) power = layout_.stored ? values[i * width + j] : power * values[i];
      entries.emplace_back(i, cells[i] * width + j, power);
    }
  }
  Sparse local(points.size, map_->rows());
  local.setFromTriplets(entries.begin(), entries.end());
  const bool any_unknown = std::ranges::count(cells, missing_cell_) > 0;
  return Sparse(local * (any_unknown ? map_with_means() : *map_)).pruned();
}

}  // namespace cwboost
