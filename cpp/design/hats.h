#pragma once

#include <array>
#include <optional>

#include "common/banded.h"
#include "common/tile.h"
#include "design/margin.h"

namespace cwboost {

/// The rows of a product of levels and broken lines, whose functions are hats. A row touches only
/// the corners of its cell, so these kernels need no map and serve eight columns at once.
class Hats {
 public:
  /// Nothing, unless every margin has hats. The margins must outlive the result.
  static std::optional<Hats> of(std::span<const std::shared_ptr<const Margin>> margins);

  /// The tiles in a table of coefficients. Those past the last function only ever get weight 0.
  Index table_size() const { return size_ + reach_; }

  /// table += B'·values, over rows begin … begin + count, whose values start at `values`.
  void project(const Tile* values, Index begin, Index count, Tile* table) const;
  /// out += B·table, likewise.
  void accumulate(const Tile* table, Index begin, Index count, Tile* out) const;
  /// B'WB, where null `weights` mean ones.
  Banded gram(const double* weights, Index rows) const;

 private:
  struct Side {
    const std::uint32_t* cells;
    const double* offsets;     // null for levels
    std::uint32_t first_code;  // from this cell on, the function is one further
    std::uint32_t stride;
  };

  /// Calls `kernel(lanes, i, function, shifts, shares)` for each row: its first function, how far
  /// each corner lies from that, and each corner's value.
  template <class Kernel>
  void for_rows(Index begin, Index count, const Kernel& kernel) const;

  std::vector<Side> sides_;  // the sloped ones first
  int sloped_ = 0;
  Index size_ = 1, reach_ = 0;
};

}  // namespace cwboost
