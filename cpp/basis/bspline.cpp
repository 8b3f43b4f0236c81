#include "basis/bspline.h"

#include <map>
#include <tuple>

namespace cwboost {
namespace {

/// Knot j, measured from the first. Beyond the ends, knots repeat the period or the last spacing.
double knot(const AxisShape& shape, Index j) {
  if (shape.uniform) return static_cast<double>(j);
  const Index last = length(shape.breaks) - 1;
  const auto at = [&](Index i) { return shape.breaks[i] - shape.breaks[0]; };
  if (j >= 0 && j <= last) return at(j);
  if (shape.cyclic) {
    return j < 0 ? knot(shape, j + last) - at(last) : knot(shape, j - last) + at(last);
  }
  return j < 0 ? j * at(1) : at(last) + (j - last) * (shape.breaks[last] - shape.breaks[last - 1]);
}

/// The Cox–de Boor recursion on polynomials: (power, function) for the functions alive in `cell`.
Matrix pieces(const AxisShape& shape, Index cell) {
  const int degree = shape.degree;
  const double left = knot(shape, cell), span = knot(shape, cell + 1) - left;
  Matrix lower = Matrix::Zero(degree + 1, degree + 1), higher = lower;
  lower(0, 0) = 1;
  for (int order = 1; order <= degree; ++order) {
    higher.setZero();
    for (int j = 0; j < order; ++j) {
      const double from = knot(shape, cell + j + 1 - order), to = knot(shape, cell + j + 1);
      // Knots that rounding has merged bound a cell of no width.
      const double reach = std::max(to - from, std::numeric_limits<double>::min());
      for (int power = 0; power < order; ++power) {
        const double rising = lower(power, j) * ((left - from) / reach);
        const double slope = lower(power, j) * (span / reach);
        higher(power, j + 1) += rising;
        higher(power + 1, j + 1) += slope;
        higher(power, j) += lower(power, j) - rising;
        higher(power + 1, j) -= slope;
      }
    }
    lower.swap(higher);
  }
  return lower;
}

Sparse build_map(const AxisShape& shape, Index width) {
  const Index intervals = length(shape.breaks) - 1;
  const Index functions = shape.cyclic ? intervals : intervals + shape.degree;
  std::vector<Eigen::Triplet<double>> entries;
  const auto add = [&](Index cell, Index interval, const Matrix& piece) {
    for (Index j = 0; j < piece.cols(); ++j) {
      // Padding is kept as explicit zeros: unbroken columns multiply faster.
      for (Index power = 0; power < width; ++power) {
        const double value = power < piece.rows() ? piece(power, j) : 0;
        entries.emplace_back(cell * width + power, (interval + j) % functions, value);
      }
    }
  };
  for (Index cell = 0; cell < intervals; ++cell) add(cell, cell, pieces(shape, cell));
  const Index codes = length(shape.special), nan = intervals + codes;
  for (Index j = 0; j < codes + shape.missing; ++j)
    entries.emplace_back((intervals + j) * width, functions + j, 1.0);
  if (shape.extrapolate) {
    const Index terms = std::min(shape.degree, 1) + 1;
    add(nan + 1, 0, pieces(shape, 0).topRows(terms));
    const Matrix last = pieces(shape, intervals - 1);
    Matrix tangent(2, last.cols());
    tangent << last.colwise().sum(),
        Vector::LinSpaced(last.rows(), 0, shape.degree).transpose() * last;
    add(nan + 2, intervals - 1, tangent.topRows(terms));
  }
  Sparse map((nan + 1 + 2 * shape.extrapolate) * width, functions + codes + shape.missing);
  map.setFromTriplets(entries.begin(), entries.end());
  return map;
}

}  // namespace

std::shared_ptr<const Sparse> bspline_map(const AxisShape& shape, Index width) {
  if (!shape.uniform && shape.degree > 1) return std::make_shared<Sparse>(build_map(shape, width));
  using Key = std::tuple<Index, int, bool, bool, bool, Index>;
  thread_local std::map<Key, std::weak_ptr<const Sparse>> in_use;
  auto& slot = in_use[{length(shape.breaks), shape.degree, shape.cyclic, shape.extrapolate,
                       shape.missing, length(shape.special)}];
  auto map = slot.lock();
  if (!map) {
    AxisShape even = shape;
    even.uniform = true;
    slot = map = std::make_shared<const Sparse>(build_map(even, width));
  }
  return map;
}

Vector line_coefficients(const AxisShape& shape) {
  require(shape.kind == AxisShape::Kind::spline && shape.degree > 0 && !shape.cyclic,
          "only an open spline of degree 1 or more contains a line");
  const Index intervals = length(shape.breaks) - 1;
  Vector line = Vector::Zero(intervals + shape.degree + length(shape.special) + shape.missing);
  for (Index j = 0; j < intervals + shape.degree; ++j) {
    for (int k = 0; k < shape.degree; ++k) line[j] += knot(shape, j - k);
  }
  return line / (shape.degree * knot(shape, intervals));
}

}  // namespace cwboost
