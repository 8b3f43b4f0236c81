#pragma once

#include "common/simd.h"

namespace cwboost {

/// Eight columns side by side, such as one number for each fold.
struct alignas(64) Tile {
  static constexpr Index width = 8;
  double lanes[width];
};

/// A tile in registers of so many lanes. Compilers keep a vector that is too wide in memory.
template <int Width>
class Held {
 public:
  Held() = default;
  explicit Held(const Tile& tile) {
    each([&](int p) { parts_[p] = load<Lanes<Width>>(tile.lanes + p * Width); });
  }
  void put(Tile& tile) const {
    each([&](int p) { store(tile.lanes + p * Width, parts_[p]); });
  }
  /// This plus scale·other, where the scale is a number or a tile.
  Held plus(double scale, const Held& other) const {
    Held sum;
    each([&](int p) { sum.parts_[p] = parts_[p] + scale * other.parts_[p]; });
    return sum;
  }
  Held plus(const Held& scales, const Held& other) const {
    Held sum;
    each([&](int p) { sum.parts_[p] = parts_[p] + scales.parts_[p] * other.parts_[p]; });
    return sum;
  }
  Held minus(double scale, const Held& other) const { return plus(-scale, other); }
  Held times(double scale) const {
    Held product;
    each([&](int p) { product.parts_[p] = scale * parts_[p]; });
    return product;
  }

 private:
  static void each(const auto& work) {
    work(0);
    if constexpr (Width < Tile::width) work(1);
  }

  Lanes<Width> parts_[Tile::width / Width]{};
};

/// Lays columns `first` onward of a matrix out as a tile for each row. Spare lanes are zero.
void to_tiles(const MatrixView& matrix, Index first, Tile* tiles);
void from_tiles(const Tile* tiles, Index first, MatrixSpan matrix);

}  // namespace cwboost
