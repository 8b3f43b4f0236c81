#pragma once

#include <span>

#include "common/types.h"

namespace cwboost {

struct Range {
  double low = infinity;
  double high = -infinity;
  Index missing = 0;
};

Range range_of(const Column& column);
/// Reads a few rows of every column in turn, which suits row-major and column-major data alike.
std::vector<Range> ranges_of(std::span<const Column> columns);

}  // namespace cwboost
