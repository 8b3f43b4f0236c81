#include "newton/stack.h"

namespace cwboost {

Effect::Effect(const Design& design, const MatrixView& coefficients) : design_(&design) {
  if (!design.hats()) {
    local_ = design.local_coefficients(coefficients);
    return;
  }
  const Index size = design.hats()->table_size(), groups = tile_groups(coefficients.cols());
  tables_.resize(groups * size);
  for (Index g = 0; g < groups; ++g) to_tiles(coefficients, g * Tile::width, &tables_[g * size]);
}

void Effect::add(Index group, Index begin, Index rows, Tile* out) const {
  if (const auto& hats = design_->hats())
    return hats->accumulate(&tables_[group * hats->table_size()], begin, rows, out);
  for (Index k = 0; k < std::min(Tile::width, local_.cols() - group * Tile::width); ++k) {
    Vector values = Vector::Zero(rows);
    design_->accumulate(&local_(0, group * Tile::width + k), begin, rows, values.data());
    for (Index i = 0; i < rows; ++i) out[i].lanes[k] += values[i];
  }
}

void Effect::sum(std::span<const Effect> effects, Index begin, MatrixSpan out) {
  thread_local std::vector<Tile> tiles(cached_rows);
  for (Index first = 0; first < out.rows(); first += cached_rows) {
    const Index rows = std::min(cached_rows, out.rows() - first);
    for (Index g = 0; g < tile_groups(out.cols()); ++g) {
      std::fill_n(tiles.data(), rows, Tile{});
      for (const Effect& effect : effects) effect.add(g, begin + first, rows, tiles.data());
      from_tiles(tiles.data(), g * Tile::width, out.middleRows(first, rows));
    }
  }
}

}  // namespace cwboost
