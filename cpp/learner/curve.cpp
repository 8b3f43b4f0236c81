#include "learner/curve.h"

namespace cwboost {
namespace {

auto mass_of(const Axis& axis, Index ordered) {
  require(ordered >= 2 && ordered <= axis.size() && axis.shape().mean.size() == axis.size(),
          "a curve needs two positions or more, on a fitted axis");
  return axis.shape().mean.head(ordered);
}

}  // namespace

Banded step_penalty(const Axis& axis, Index ordered, bool by_density) {
  const auto mass = mass_of(axis, ordered);
  const double mean = std::max(mass.mean(), 1e-12);
  Banded penalty(axis.size(), 1);
  for (Index j = 0; j + 1 < ordered; ++j) {
    const double weight = by_density ? 1 / (0.5 + 0.25 * (mass[j] + mass[j + 1]) / mean) : 1;
    penalty.lower(j, j) += weight;
    penalty.lower(j + 1, j + 1) += weight;
    penalty.lower(j + 1, j) = -weight;
  }
  penalty.band.row(0).tail(axis.size() - ordered).setConstant(1.0 / ordered);
  return penalty;
}

std::optional<Vector> drawn_in(const Vector& at) {
  constexpr double long_tail = 2.5;  // in widths of the middle half of the knots
  const Index size = at.size();
  if (size < 6) return std::nullopt;
  const double low = at[size / 4], high = at[3 * size / 4], reach = long_tail * (high - low);
  const bool left = low - at[0] > reach, right = at[size - 1] - high > reach;
  if (!(left || right)) return std::nullopt;
  const double centre = !left ? at[0] : !right ? at[size - 1] : at[size / 2];
  const double unit = !left ? low - centre : !right ? centre - high : (high - low) / 2;
  return ((at.array() - centre) / unit).asinh().matrix();
}

Matrix straight_line(const Axis& axis, const Vector& at) {
  const Index count = at.size();
  const auto mass = mass_of(axis, count);
  const Vector along = drawn_in(at).value_or(at);
  Matrix functions = Matrix::Ones(axis.size(), 2);
  auto line = functions.col(1);
  line.head(count) = (along.array() - along[count / 2]) / (along[count - 1] - along[0]);
  line.tail(axis.size() - count)
      .setConstant(mass.dot(line.head(count)) / std::max(mass.sum(), 1e-12));
  return functions;
}

}  // namespace cwboost
