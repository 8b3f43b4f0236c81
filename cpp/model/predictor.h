#pragma once

#include "design/design.h"

namespace cwboost {

/// Evaluates fitted terms on new rows, a cache-sized block at a time. It never changes once made.
class Predictor {
 public:
  /// An axis, and the first of the consecutive input columns that it reads.
  using Input = std::pair<std::shared_ptr<const Axis>, Index>;
  struct Term {
    std::vector<Input> inputs;  ///< up to three, for a product
    Matrix coefficients;
    Index group;
  };

  explicit Predictor(const std::vector<Term>& terms);

  /// Adds each term to `out`, in the columns of its group, or of group 0 unless `by_group`.
  void add_to(std::span<const Column> columns, bool by_group, MatrixSpan out) const;

 private:
  struct Prepared {
    std::vector<Index> inputs;  // into inputs_
    Matrix local;
    Index group;
  };

  std::vector<Input> inputs_;
  std::vector<Prepared> terms_;
};

}  // namespace cwboost
