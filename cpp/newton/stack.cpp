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

void Effect::sum(std::span<const Effect> effects, Index begin, MatrixSpan out) {
  thread_local std::vector<Tile> tiles(cached_rows);
  for (Index first = 0; first < out.rows(); first += cached_rows) {
    const Index rows = std::min(cached_rows, out.rows() - first);
    for (Index g = 0; g < tile_groups(out.cols()); ++g) {
      std::fill_n(tiles.data(), rows, Tile{});
      for (const Effect& effect : effects) {
        const auto& hats = effect.design_->hats();
        if (hats)
          hats->accumulate(&effect.tables_[g * hats->table_size()], begin + first, rows,
                           tiles.data());
      }
      from_tiles(tiles.data(), g * Tile::width, out.middleRows(first, rows));
    }
  }
  for (const Effect& effect : effects) {
    for (Index k = 0; k < effect.local_.cols(); ++k)
      effect.design_->accumulate(&effect.local_(0, k), begin, out.rows(), &out(0, k));
  }
}

}  // namespace cwboost
