#pragma once

#include "design/design.h"

namespace cwboost {

/// Where each design's coefficients lie when they are stacked.
class Stack {
 public:
  Stack() = default;
  explicit Stack(const Designs& designs) {
    for (const auto& design : designs) {
      require(design != nullptr, "a term needs a design");
      starts_.push_back(starts_.back() + design->size());
    }
  }

  Index count() const { return length(starts_) - 1; }
  Index rows() const { return starts_.back(); }
  auto part(auto&& stacked, Index j) const {
    return stacked.middleRows(starts_[j], starts_[j + 1] - starts_[j]);
  }

 private:
  std::vector<Index> starts_{0};
};

/// A design with coefficients in several columns, laid out to be evaluated on runs of rows.
class Effect {
 public:
  Effect() = default;
  /// The design must outlive the effect.
  Effect(const Design& design, const MatrixView& coefficients);

  /// Adds one group of its columns, on so many rows from `begin`.
  void add(Index group, Index begin, Index rows, Tile* out) const;
  /// Overwrites `out` with the effects' sum on as many rows from `begin`.
  static void sum(std::span<const Effect> effects, Index begin, MatrixSpan out);

 private:
  const Design* design_ = nullptr;
  std::vector<Tile> tables_;  // for hats: one for every eight columns
  Matrix local_;              // for other designs
};

inline Index tile_groups(Index columns) { return (columns + Tile::width - 1) / Tile::width; }

/// Rows whose tiles stay in the second-level cache while design after design passes over them.
inline constexpr Index cached_rows = 2048;

}  // namespace cwboost
