#pragma once

#include <algorithm>
#include <bit>
#include <functional>

#include "common/types.h"

namespace cwboost {

/// The host's check for Ctrl-C: throws to stop. It runs on the calling thread only.
using Poll = std::function<void()>;

/// Runs `body` on the calling thread, with `threads - 1` others standing by for `parallel_for`.
void with_threads(int threads, const Poll& poll, const std::function<void()>& body);

/// Lets the host stop the work. Call it where stopping leaves everything whole.
void checkpoint();

/// Likewise, but only once no checkpoint has come for long: stopping here loses the work in hand.
void interruption_point();

namespace detail {
void run_tasks(Index count, double nanoseconds, const std::function<void(Index)>& task);
}

/// Runs `task(0) … task(count - 1)`, each expected to take about `nanoseconds`.
/// The caller works too and waits only for tasks that have begun, so a busy core costs little.
/// Each thread starts in the same share of every loop, whose rows then stay in its cache.
template <class Task>
void parallel_for(Index count, double nanoseconds, const Task& task) {
  constexpr double worth_sharing = 30'000;
  if (count > 1 && count * nanoseconds > worth_sharing) {
    return detail::run_tasks(count, nanoseconds, std::cref(task));
  }
  for (Index i = 0; i < count; ++i) task(i);
}

/// A split of rows that depends on their number alone, so that sums do not depend on threads.
/// The count is a power of two, which most teams share evenly.
struct Blocks {
  Index rows;
  Index count;

  Blocks(Index rows, Index least_rows)
      : rows(rows),
        count(std::bit_floor<std::size_t>(
            std::clamp<Index>(rows / std::max<Index>(least_rows, 1), 1, 64))) {}
  Index begin(Index block) const { return rows * block / count; }
  Index end(Index block) const { return begin(block + 1); }
};

/// Adds up `part(begin, end)` over the blocks, in their order.
template <class Part>
auto sum_blocks(const Blocks& blocks, double nanoseconds_per_row, const Part& part) {
  if (blocks.count == 1) return part(Index{0}, blocks.rows);
  std::vector<decltype(part(Index{0}, Index{0}))> parts(blocks.count);
  parallel_for(blocks.count, nanoseconds_per_row * blocks.rows / blocks.count,
               [&](Index block) { parts[block] = part(blocks.begin(block), blocks.end(block)); });
  for (Index block = 1; block < blocks.count; ++block) parts[0] += parts[block];
  return std::move(parts[0]);
}

}  // namespace cwboost
