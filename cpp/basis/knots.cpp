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

/// So many bits of a hash, for which the value's last `dropped` bits are rounded off.
std::size_t hash(double value, int bits, int dropped = 0) {
  const auto whole = std::bit_cast<std::uint64_t>(value + 0.0);  // −0 and +0 are one value
  const auto word = (whole + (std::uint64_t{1} << dropped >> 1)) >> dropped;
  return ((word ^ word >> 32) * 0x9e3779b97f4a7c15) >> (64 - bits);
}

/// Whether two values differ only by rounding: in their last bits, and by next to
/// nothing of the range. They are one value, or the order of a sum upstream would place the knots.
struct NearlyEqual {
  static constexpr int noisy_bits = 11;
  static constexpr double share_of_size = 0x1p-53 * (1 << noisy_bits), share_of_range = 1e-9;
  Range range;

  bool operator()(double lower, double higher) const {
    return higher - lower <=
           std::min(share_of_size * std::abs(lower), share_of_range * (range.high - range.low));
  }
};

std::vector<double> without_ties(std::vector<double> sorted, const Range& range) {
  sorted.erase(std::unique(sorted.begin(), sorted.end(), NearlyEqual{range}), sorted.end());
  sorted.back() = range.high;
  return sorted;
}

std::vector<double> distinct_values(Values values, const Range& range) {
  auto sorted = few_distinct({values.data(), length(values)}, length(values) / 8);
  if (!sorted) {
    sorted.emplace().reserve(values.size());
    std::ranges::copy_if(values, std::back_inserter(*sorted), [](double x) { return x == x; });
    std::ranges::sort(*sorted);
  }
  return without_ties(std::move(*sorted), range);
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
    const std::size_t bit = hash(value, bits, 2 * NearlyEqual::noisy_bits);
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

/// Sorted pairs of a value and its weight, each value once, from some rows and the range's ends.
std::vector<std::pair<double, double>> sampled_masses(Values values, const Vector& weights,
                                                      const Range& range, Index most) {
  // Rows of no weight come last. The golden ratio keeps the sample out of step with any period.
  const Index rows = weights.size() ? (weights.array() > 0).count() : length(values);
  most = rows <= 2 * most ? rows : most * rows / std::max<Index>(rows - range.missing, most);
  std::vector<std::pair<double, double>> masses{{range.low, 0}, {range.high, 0}};
  for (Index k = 0; k < std::min(most, rows); ++k) {
    const double turn = k * 0.6180339887498949;
    const Index i = most >= rows ? k : static_cast<Index>((turn - std::floor(turn)) * rows);
    if (values[i] == values[i]) masses.emplace_back(values[i], weights.size() ? weights[i] : 1);
  }
  std::ranges::sort(masses, {}, &std::pair<double, double>::first);
  auto last = masses.begin();
  for (auto next = last + 1; next != masses.end(); ++next) {
    if (NearlyEqual{range}(last->first, next->first)) {
      last->second += next->second;
    } else {
      *++last = *next;
    }
  }
  masses.erase(last + 1, masses.end());
  return masses;
}

/// Half of the measure is the rows' weight, so that a common value is a knot; half is the count
/// of distinct values, so that a common value does not take all the knots. A wide gap, such as
/// that beside a code, has a knot at each end.
std::vector<double> observed_breaks(Values values, const Vector& weights, const Range& range,
                                    Index intervals) {
  constexpr Index rows_per_knot = 16;
  if (auto few = few_distinct({values.data(), length(values)}, rows_per_knot * intervals)) {
    *few = without_ties(std::move(*few), range);
    if (length(*few) <= intervals + 1) return *few;
  }
  auto masses = sampled_masses(values, weights, range, rows_per_knot * intervals);
  // Ties leave a sample few values, and then it is worth reading all rows.
  if (length(masses) < rows_per_knot * intervals / 2)
    masses = sampled_masses(values, weights, range, std::min<Index>(length(values), 20'000));
  const Index count = length(masses);
  double total = 1e-300;
  for (const auto& [value, weight] : masses) total += weight;
  const auto mass = [&](Index rank) { return masses[rank].second / total + 1.0 / count; };
  const auto gap_after = [&](Index rank) {
    return masses[rank + 1].first - masses[rank].first > (range.high - range.low) / 4;
  };
  std::vector<double> breaks{range.low};
  const double stride = (2 - mass(0) - mass(count - 1)) / intervals;
  double passed = 0, due = stride;
  for (Index rank = 1; rank < count - 1; ++rank) {
    passed += mass(rank);
    const bool is_due = passed >= due - 1e-9 && due < (intervals - 0.5) * stride;
    if (is_due || gap_after(rank - 1) || gap_after(rank)) breaks.push_back(masses[rank].first);
    if (is_due) due = (std::floor(passed / stride + 1e-6) + 1) * stride;
  }
  breaks.push_back(range.high);
  return breaks;
}

void place_knots(AxisShape& shape, KnotRule rule, Index intervals, Values values,
                 const Vector& weights, Range range) {
  if (rule == KnotRule::given) return;
  if (!shape.breaks.empty()) {
    range = {shape.breaks.front(), shape.breaks.back(), 0};
  } else if (!(range.low < range.high)) {
    // A constant that is sometimes missing: any interval around it will do.
    const double low = std::isfinite(range.low) ? range.low : 0;
    range = {low, low + std::max(1.0, std::abs(low)), 0};
  } else if (rule == KnotRule::observed) {
    shape.breaks = observed_breaks(values, weights, range, intervals);
    return;
  } else if (rule == KnotRule::quantile ||
             (rule == KnotRule::automatic && !surely_spread(values, range))) {
    const std::vector<double> distinct = distinct_values(values, range);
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

std::vector<double> without_codes(Values values, const std::vector<double>& codes) {
  std::vector<double> regular(values.begin(), values.end());
  for (const double code : codes) std::ranges::replace(regular, code, std::nan(""));
  return regular;
}

}  // namespace

std::optional<std::vector<double>> few_distinct(const Column& column, Index most) {
  most = std::min<Index>({most, column.size, 4096});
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
  Range range = range_of({values.data(), length(values)});
  wanted.missing = wanted.missing || range.missing > 0;
  std::vector<double> regular;
  if (!wanted.special.empty()) {
    values = regular = without_codes(values, wanted.special);
    range = range_of({values.data(), length(values)});
  }
  require(range.missing == length(values) || std::isfinite(range.high - range.low),
          "the range of a feature must be a finite number");
  if (wanted.kind == AxisShape::Kind::spline) {
    place_knots(wanted, rule, inner_knots + 1, values, weights, range);
  } else {
    standardise(wanted, values, range);
  }
  return wanted;
}

}  // namespace cwboost
