#pragma once

#include <Eigen/Core>
#include <Eigen/SparseCore>
#include <cstdint>
#include <limits>
#include <stdexcept>
#include <vector>

namespace cwboost {

using Index = Eigen::Index;
using Vector = Eigen::VectorXd;
using Matrix = Eigen::MatrixXd;
using MatrixView = Eigen::Ref<const Matrix>;
using MatrixSpan = Eigen::Ref<Matrix>;
using Sparse = Eigen::SparseMatrix<double>;
using RowIndices = Eigen::Matrix<Index, Eigen::Dynamic, 1>;

inline constexpr double infinity = std::numeric_limits<double>::infinity();

/// A borrowed feature column. Factors arrive as level numbers; NaN is missing or unknown.
struct Column {
  const double* data = nullptr;
  Index size = 0;
  Index stride = 1;

  double operator[](Index row) const { return data[row * stride]; }
  Column segment(Index begin, Index count) const { return {data + begin * stride, count, stride}; }
};

template <class Container>
Index length(const Container& container) {
  return static_cast<Index>(container.size());
}

inline void require(bool condition, const char* message) {
  if (!condition) throw std::invalid_argument(message);
}

}  // namespace cwboost
