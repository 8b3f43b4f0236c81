#pragma once

#include "common/parallel.h"

namespace cwboost {

/// tr ∏(I − leftⱼ·rightⱼ) after each factor j of `order`. Under the quadratic loss, that product
/// takes the targets to the residuals, so its trace gives boosting's degrees of freedom.
inline Vector product_traces(const std::vector<Matrix>& left, const std::vector<Matrix>& right,
                             const RowIndices& order) {
  require(!left.empty() && left.size() == right.size(), "each factor needs two matrices");
  const Index size = left[0].rows();
  for (std::size_t j = 0; j < left.size(); ++j) {
    require(left[j].rows() == size && right[j].cols() == size && left[j].cols() == right[j].rows(),
            "the factors do not conform");
  }
  Matrix product = Matrix::Identity(size, size);
  Vector traces(order.size());
  for (Index m = 0; m < order.size(); ++m) {
    checkpoint();
    const Matrix fitted = right.at(order[m]) * product;
    product.noalias() -= left[order[m]] * fitted;
    traces[m] = product.trace();
  }
  return traces;
}

}  // namespace cwboost
