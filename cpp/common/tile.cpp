#include "common/tile.h"

#include <algorithm>

#include "common/simd.h"

namespace cwboost {
namespace {

using Half = Lanes<4>;

}  // namespace

void to_tiles(const MatrixView& matrix, Index first, Tile* tiles) {
  const Index rows = matrix.rows(), stride = matrix.outerStride(), whole = rows / 4 * 4;
  const Index used = std::min(Tile::width, matrix.cols() - first);
  const double* data = matrix.data() + first * stride;
  vectorised([=] {
    for (Index i = 0; i < whole; i += 4) {
      const auto column = [&](Index k) {
        return k < used ? load<Half>(data + k * stride + i) : Half{};
      };
      for (Index k = 0; k < Tile::width; k += 4) {
        const auto block = transpose(column(k), column(k + 1), column(k + 2), column(k + 3));
        for (Index row = 0; row < 4; ++row) store(tiles[i + row].lanes + k, block[row]);
      }
    }
  });
  for (Index i = whole; i < rows; ++i) {
    for (Index k = 0; k < Tile::width; ++k) tiles[i].lanes[k] = k < used ? data[k * stride + i] : 0;
  }
}

void from_tiles(const Tile* tiles, Index first, MatrixSpan matrix) {
  const Index rows = matrix.rows(), stride = matrix.outerStride(), whole = rows / 4 * 4;
  const Index used = std::min(Tile::width, matrix.cols() - first);
  double* data = matrix.data() + first * stride;
  vectorised([=] {
    for (Index i = 0; i < whole; i += 4) {
      for (Index k = 0; k < Tile::width; k += 4) {
        const auto row = [&](Index j) { return load<Half>(tiles[i + j].lanes + k); };
        const auto block = transpose(row(0), row(1), row(2), row(3));
        for (Index j = 0; j < 4; ++j) {
          if (k + j < used) store(data + (k + j) * stride + i, block[j]);
        }
      }
    }
  });
  for (Index i = whole; i < rows; ++i) {
    for (Index k = 0; k < used; ++k) data[k * stride + i] = tiles[i].lanes[k];
  }
}

}  // namespace cwboost
