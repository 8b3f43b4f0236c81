#include "basis/knots.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numeric>

#include "basis/range.h"
#include "common/limits.h"

namespace cwboost {
namespace {

using Values = std::span<const double>;

std::size_t hash(double value, int bits) {
  const auto word = std::bit_cast<std::uint64_t>(value + 0.0);  // −0 and +0 are one value
  return ((word ^ word >> 32) * 0x9e3779b97f4a7c15) >> (64 - bits);
}

std::vector<double> distinct_values(Values values) {
  if (auto few = few_distinct({values.data(), length(values)}, length(values) / 8)) return *few;
  std::vector<double> sorted;
  sorted.reserve(values.size());
  std::ranges::copy_if(values, std::back_inserter(sorted), [](double x) { return x == x; });
  std::ranges::sort(sorted);
  sorted.erase(std::unique(sorted.begin(), sorted.end()), sorted.end());
  return sorted;
}

bool crowded(const std::vector<double>& distinct) {
  const Index third = length(distinct) / 3;
  // A lone value is no crowd, however few there are.
  const Index others = std::max<Index>(third, 1);
  const double twentieth = (distinct.back() - distinct.front()) / 20;
  for (Index i = 0; i + others < length(distinct); ++i) {
    if (distinct[i + others] - distinct[i] <= twentieth) return true;
  }
  return false;
}

/// Rules crowding out without a sort: a histogram bounds the values in any twentieth from above,
/// and the bits that their hashes set bound the number of distinct values from below.
bool surely_spread(Values values, const Range& range) {
  constexpr int bins_per_twentieth = 6, bins = 20 * bins_per_twentieth;
  const int bits = std::bit_width(values.size()) + 2;
  std::vector<std::uint64_t> seen((std::size_t{1} << bits) / 64 + 1);
  std::array<Index, bins + 1> counts{};
  const double scale = bins / (range.high - range.low);
  if (!std::isfinite(scale)) return false;
  for (const double value : values) {
    if (value != value) continue;
    ++counts[static_cast<int>((value - range.low) * scale)];
    const std::size_t bit = hash(value, bits);
    seen[bit / 64] |= std::uint64_t{1} << bit % 64;
  }
  Index distinct = 0, fullest = 0;
  for (const std::uint64_t word : seen) distinct += std::popcount(word);
  for (auto bin = counts.begin(); bin + bins_per_twentieth < counts.end(); ++bin) {
    fullest = std::max(fullest, std::accumulate(bin, bin + bins_per_twentieth + 1, Index{0}));
  }
  return 3 * fullest <= distinct;
}

std::vector<double> quantile_breaks(const std::vector<double>& distinct, Index intervals) {
  std::vector<double> breaks;
  for (Index j = 0; j < intervals; ++j) {
    const double rank = static_cast<double>(j * (length(distinct) - 1)) / intervals;
    const Index below = static_cast<Index>(rank);
    breaks.push_back(std::lerp(distinct[below], distinct[below + 1], rank - below));
  }
  breaks.push_back(distinct.back());
  breaks.erase(std::unique(breaks.begin(), breaks.end()), breaks.end());
  return breaks;
}

/// Half of the measure is the rows' weight, so that a common value is a knot; half is the count
/// of distinct values, so that a common value does not take all the knots.
std::vector<double> observed_breaks(Values values, const Vector& weights, Index intervals) {
  const std::vector<double> distinct = distinct_values(values);
  const Index count = length(distinct);
  if (count <= intervals + 1) return distinct;
  std::vector<std::uint32_t> ranks(values.size());
  search_sorted(distinct, values.data(), length(values), ranks.data());
  Vector mass = Vector::Zero(count);
  for (Index i = 0; i < length(values); ++i) {
    if (values[i] == values[i]) mass[ranks[i]] += weights.size() ? weights[i] : 1;
  }
  mass = (mass / mass.sum()).array() + 1.0 / count;
  std::vector<double> breaks{distinct.front()};
  const double stride = (2 - mass[0] - mass[count - 1]) / intervals;
  double passed = 0, due = stride;
  for (Index rank = 1; rank < count - 1 && length(breaks) < intervals; ++rank) {
    passed += mass[rank];
    if (passed < due - 1e-9) continue;
    breaks.push_back(distinct[rank]);
    due = (std::floor(passed / stride + 1e-6) + 1) * stride;
  }
  breaks.push_back(distinct.back());
  return breaks;
}

void place_knots(AxisShape& shape, KnotRule rule, Index intervals, Values values,
                 const Vector& weights, Range range) {
  if (!shape.breaks.empty()) {
    range = {shape.breaks.front(), shape.breaks.back(), 0};
  } else if (!(range.low < range.high)) {
    // A constant that is sometimes missing: any interval around it will do.
    const double low = std::isfinite(range.low) ? range.low : 0;
    range = {low, low + std::max(1.0, std::abs(low)), 0};
  } else if (rule == KnotRule::observed) {
    shape.breaks = observed_breaks(values, weights, intervals);
    return;
  } else if (rule == KnotRule::quantile ||
             (rule == KnotRule::automatic && !surely_spread(values, range))) {
    const std::vector<double> distinct = distinct_values(values);
    if (rule == KnotRule::quantile || crowded(distinct)) {
      shape.breaks = quantile_breaks(distinct, intervals);
      return;
    }
  }
  if (rule == KnotRule::observed && shape.breaks.empty()) intervals = 1;
  shape.uniform = true;
  shape.breaks.resize(intervals + 1);
  for (Index j = 0; j <= intervals; ++j) {
    shape.breaks[j] = std::lerp(range.low, range.high, static_cast<double>(j) / intervals);
  }
}

void standardise(AxisShape& shape, Values values, const Range& range) {
  if (range.low > range.high) return;
  if (shape.intercept) {
    // The mean, unlike the midpoint, stays with the bulk when there are outliers.
    double above_low = 0;
    for (const double value : values) above_low += value == value ? value - range.low : 0;
    shape.center = range.low + above_low / (length(values) - range.missing);
  }
  const double reach = std::max(range.high - shape.center, shape.center - range.low);
  shape.scale = reach > 0 ? reach : 1;
}

}  // namespace

std::optional<std::vector<double>> few_distinct(const Column& column, Index most) {
  most = std::min<Index>(most, 4096);
  const int bits = std::bit_width(static_cast<std::size_t>(most)) + 2;
  std::vector<double> table(std::size_t{1} << bits, infinity), found;
  for (Index i = 0; i < column.size; ++i) {
    const double value = column[i];
    if (value != value) continue;
    std::size_t slot = hash(value, bits);
    while (table[slot] != value && table[slot] != infinity) slot = (slot + 1) & (table.size() - 1);
    if (table[slot] != infinity) continue;
    if (length(found) == most) return std::nullopt;
    found.push_back(table[slot] = value);
  }
  std::ranges::sort(found);
  return found;
}

AxisShape fit_shape(AxisShape wanted, KnotRule rule, Index inner_knots, Values values,
                    const Vector& weights) {
  if (wanted.kind == AxisShape::Kind::levels || wanted.kind == AxisShape::Kind::dense)
    return wanted;
  require(inner_knots >= 0 && inner_knots <= limits::knots,
          "the number of knots is beyond the limit");
  const Range range = range_of({values.data(), length(values)});
  require(range.missing == length(values) || std::isfinite(range.high - range.low),
          "the range of a feature must be a finite number");
  wanted.missing = wanted.missing || range.missing > 0;
  if (wanted.kind == AxisShape::Kind::spline) {
    place_knots(wanted, rule, inner_knots + 1, values, weights, range);
  } else {
    standardise(wanted, values, range);
  }
  return wanted;
}

}  // namespace cwboost
