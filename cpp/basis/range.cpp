#include "basis/range.h"

#include "common/parallel.h"
#include "common/simd.h"

namespace cwboost {
namespace {

void widen(Range& range, const Range& other) {
  range = {std::min(range.low, other.low), std::max(range.high, other.high),
           range.missing + other.missing};
}

struct Ranges {
  std::vector<Range> all;

  void operator+=(const Ranges& other) {
    for (std::size_t j = 0; j < all.size(); ++j) widen(all[j], other.all[j]);
  }
};

}  // namespace

Range range_of(const Column& column) {
  const auto scan = [=](auto stride) {
    double low = infinity, high = -infinity;
    Index missing = 0;
#pragma omp simd reduction(min : low) reduction(max : high) reduction(+ : missing)
    for (Index i = 0; i < column.size; ++i) {
      const double value = column.data[i * stride];
      low = value < low ? value : low;
      high = value > high ? value : high;
      missing += value != value;
    }
    return Range{low, high, missing};
  };
  return vectorised([&] {
    return column.stride == 1 ? scan(std::integral_constant<Index, 1>{}) : scan(column.stride);
  });
}

std::vector<Range> ranges_of(std::span<const Column> columns) {
  if (columns.empty()) return {};
  for (const Column& column : columns)
    require(column.size == columns[0].size, "columns differ in length");
  constexpr Index chunk = 1024;
  const auto scan = [&](Index first, Index end) {
    Ranges ranges{std::vector<Range>(columns.size())};
    for (Index begin = first; begin < end; begin += chunk) {
      for (Index j = 0; j < length(columns); ++j) {
        widen(ranges.all[j], range_of(columns[j].segment(begin, std::min(chunk, end - begin))));
      }
    }
    return ranges;
  };
  return sum_blocks(Blocks(columns[0].size, 8 * chunk), length(columns), scan).all;
}

}  // namespace cwboost
