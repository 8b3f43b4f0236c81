#pragma once

#include <mutex>

#include "design/hats.h"

namespace cwboost {

/// A model matrix B = R·C of one margin, or the row-wise Kronecker product of two or three.
/// Passes over the rows work with R alone; the map C is applied once for each pass.
class Design {
 public:
  using MarginPtr = std::shared_ptr<const Margin>;
  explicit Design(std::vector<MarginPtr> margins);
  explicit Design(MarginPtr margin) : Design(std::vector{std::move(margin)}) {}
  std::shared_ptr<Design> subset(const RowIndices& chosen) const;

  const std::vector<MarginPtr>& margins() const { return margins_; }
  const std::optional<Hats>& hats() const { return hats_; }
  Index rows() const { return rows_; }
  Index size() const { return size_; }
  /// Roughly the nanoseconds that one `project` takes.
  double pass_cost() const;

  /// z = B'r, where a null `r` means ones.
  void project(const double* r, double* z) const;
  /// Z = B'R, column by column.
  void project(const Matrix& r, MatrixSpan z) const;
  /// Cβ, for coefficients that start at `first` and are zero elsewhere.
  Matrix local_coefficients(const MatrixView& coefficients, Index first = 0) const;
  /// out[0 … count) += Bβ over rows begin … begin + count, given Cβ.
  void accumulate(const double* local, Index begin, Index count, double* out) const;
  /// scores += Bβ
  void accumulate(const MatrixView& coefficients, Index first, MatrixSpan scores) const;
  /// B'WB, where null `weights` mean ones.
  Banded gram(const double* weights) const;

  bool has_quick_cross() const { return margins_.size() == 1 && !located_[0].stored; }
  /// B'W·other: in one pass if both designs `has_quick_cross`, else in two for each column.
  Matrix cross(const Design& other, const double* weights) const;

 private:
  Index local_width() const;
  /// A product's map is made when first needed, as hats do without it.
  const Sparse& map() const;

  std::vector<MarginPtr> margins_;
  std::vector<Located> located_;
  std::optional<Hats> hats_;
  Index rows_, size_ = 1;
  mutable std::shared_ptr<const Sparse> map_;
  mutable std::once_flag mapped_;
};

using Designs = std::vector<std::shared_ptr<const Design>>;

/// The map of a product, with the local values of each combination of cells side by side.
Sparse product_map(std::span<const Sparse> maps, std::span<const Located> rows);

/// `Design::accumulate` for rows that no design owns.
void accumulate_rows(std::span<const Located> rows, const double* local, Index begin, Index count,
                     double* out);

}  // namespace cwboost
