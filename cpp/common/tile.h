#pragma once

#include "common/types.h"

namespace cwboost {

/// Eight columns side by side, such as one number for each fold.
struct alignas(64) Tile {
  static constexpr Index width = 8;
  double lanes[width];
};

/// Lays columns `first` onward of a matrix out as a tile for each row. Spare lanes are zero.
void to_tiles(const MatrixView& matrix, Index first, Tile* tiles);
void from_tiles(const Tile* tiles, Index first, MatrixSpan matrix);

}  // namespace cwboost
