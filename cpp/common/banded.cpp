#include "common/banded.h"

#include <algorithm>
#include <type_traits>

#include "common/limits.h"
#include "common/parallel.h"
#include "common/simd.h"
#include "common/tile.h"

namespace cwboost {
namespace {

/// A pivot this far below its diagonal entry is rounding error.
constexpr double null_pivot = 1e-11;

/// Calls `kernel` with the bandwidth as a constant where it is small, so that its loops unroll.
template <class Kernel>
auto with_bandwidth(Index bandwidth, const Kernel& kernel) {
  return vectorised([&] {
    if (bandwidth == 1) return kernel(std::integral_constant<Index, 1>{});
    if (bandwidth == 3) return kernel(std::integral_constant<Index, 3>{});
    return kernel(bandwidth);
  });
}

using Half = Lanes<4>;

/// L⁻¹z for eight columns from `first`, then a band of zeros. Valid until this thread's next call.
Tile* eliminated(const Matrix& factor, const MatrixView& z, Index first) {
  thread_local std::vector<Tile> scratch;
  const Index size = z.rows();
  if (length(scratch) < size + factor.rows()) scratch.resize(size + factor.rows());
  Tile* tiles = scratch.data();
  to_tiles(z, first, tiles);
  std::fill_n(tiles + size, factor.rows(), Tile{});
  with_bandwidth(factor.rows() - 1, [=, columns = factor.data()](auto width) {
    for (Index j = 0; j < size; ++j) {
      const Half low = load<Half>(tiles[j].lanes), high = load<Half>(tiles[j].lanes + 4);
      for (Index k = 1; k <= width; ++k) {
        const double multiplier = -columns[j * (width + 1) + k];
        add_to(tiles[j + k].lanes, multiplier * low);
        add_to(tiles[j + k].lanes + 4, multiplier * high);
      }
    }
  });
  return tiles;
}

}  // namespace

Banded::Banded(Index size, Index bandwidth) {
  bandwidth = std::clamp<Index>(bandwidth, 0, std::max<Index>(size - 1, 0));
  require(size * (bandwidth + 1) <= limits::matrix_entries,
          "a learner's matrix is beyond the limit: use fewer knots or levels");
  band.setZero(bandwidth + 1, size);
}

Banded Banded::from_dense(const Matrix& symmetric) {
  const Index size = symmetric.rows();
  require(symmetric.cols() == size, "a penalty matrix must be square");
  Index bandwidth = 0;
  for (Index j = 0; j < size; ++j) {
    for (Index i = j + bandwidth + 1; i < size; ++i) {
      if (symmetric(i, j) != 0) bandwidth = i - j;
    }
  }
  Banded result(size, bandwidth);
  for (Index k = 0; k <= bandwidth; ++k) result.band.row(k).head(size - k) = symmetric.diagonal(-k);
  return result;
}

Matrix Banded::times(const MatrixView& right) const {
  Matrix result = band.row(0).asDiagonal() * right;
  for (Index k = 1; k <= bandwidth(); ++k) {
    const Index count = size() - k;
    const Vector diagonal = band.row(k).head(count);
    if (diagonal.isZero(0)) continue;
    result.bottomRows(count) += diagonal.asDiagonal() * right.topRows(count);
    result.topRows(count) += diagonal.asDiagonal() * right.bottomRows(count);
  }
  return result;
}

double Banded::quadratic_form(const double* x) const {
  return with_bandwidth(bandwidth(), [&, count = size()](auto width) {
    double sum = 0;
    const auto add_column = [&](Index j, auto below) {
      const double* column = band.data() + j * (width + 1);
      double off_diagonal = 0;
      if constexpr (std::is_integral_v<decltype(width)>) {
        off_diagonal = dot(column + 1, x + j + 1, below);
      } else {
        for (Index k = 1; k <= below; ++k) off_diagonal += column[k] * x[j + k];
      }
      sum += x[j] * (column[0] * x[j] + 2 * off_diagonal);
    };
    for (Index j = 0; j < count - width; ++j) add_column(j, width);
    for (Index j = count - width; j < count; ++j) add_column(j, count - 1 - j);
    return sum;
  });
}

Banded Banded::plus(double scale, const Banded& other) const {
  require(size() == other.size(), "a penalty must have one row for each coefficient");
  Banded sum(size(), std::max(bandwidth(), other.bandwidth()));
  sum.band.topRows(band.rows()) = band;
  sum.band.topRows(other.band.rows()) += scale * other.band;
  return sum;
}

BandedSolver::BandedSolver(const Banded& matrix) : factor_(matrix.band) {
  with_bandwidth(matrix.bandwidth(), [&, size = matrix.size()](auto width) {
    for (Index j = 0; j < size; ++j) {
      if (width > 64 && j % 16 == 0) interruption_point();
      double* column = &factor_(0, j);
      const Index below = std::min<Index>(width, size - 1 - j);
      const double inverse = column[0] > null_pivot * matrix.band(0, j) ? 1 / column[0] : 0;
      for (Index k = 1; k <= below; ++k) {
        const double multiplier = column[k] * inverse;
        add_scaled(column + k * (width + 1), -multiplier, column + k, below - k + 1);
        column[k] = multiplier;
      }
      column[0] = inverse;
    }
  });
}

void BandedSolver::solve(double* x) const {
  with_bandwidth(factor_.rows() - 1, [&, size = factor_.cols()](auto width) {
    const auto column = [&](Index j) { return factor_.data() + j * (width + 1); };
    if constexpr (std::is_integral_v<decltype(width)>) {
      for (Index j = 0; j < size; ++j) {
        add_scaled(x + j + 1, -x[j], column(j) + 1, std::min(width, size - 1 - j));
      }
      for (Index j = size - 1; j >= 0; --j) {
        x[j] = x[j] * column(j)[0] - dot(column(j) + 1, x + j + 1, std::min(width, size - 1 - j));
      }
    } else {
      // The few values in reach stay in registers: each row then waits for one multiply-add.
      double owed[width + 1] = {}, recent[width + 1] = {};
      for (Index j = 0; j < size; ++j) {
        const double value = x[j] - owed[0];
        for (Index k = 1; k <= width; ++k) owed[k - 1] = owed[k] + column(j)[k] * value;
        x[j] = value * column(j)[0];
      }
      for (Index j = size - 1; j >= 0; --j) {
        double value = x[j];
        for (Index k = width; k >= 1; --k) {
          value -= column(j)[k] * recent[k - 1];
          recent[k] = recent[k - 1];
        }
        x[j] = recent[0] = value;
      }
    }
  });
}

double BandedSolver::log_determinant() const {
  const auto inverses = factor_.row(0).array();
  return -(inverses > 0).select(inverses, 1).log().sum();
}

void BandedSolver::solve(MatrixSpan columns) const {
  if (columns.cols() == 1) return solve(columns.data());
  const Index size = columns.rows();
  for (Index first = 0; first < columns.cols(); first += Tile::width) {
    Tile* tiles = eliminated(factor_, columns, first);
    with_bandwidth(factor_.rows() - 1, [&, size](auto width) {
      for (Index j = size - 1; j >= 0; --j) {
        const double* column = factor_.data() + j * (width + 1);
        Half low = column[0] * load<Half>(tiles[j].lanes),
             high = column[0] * load<Half>(tiles[j].lanes + 4);
        for (Index k = width; k >= 1; --k) {
          low -= column[k] * load<Half>(tiles[j + k].lanes);
          high -= column[k] * load<Half>(tiles[j + k].lanes + 4);
        }
        store(tiles[j].lanes, low);
        store(tiles[j].lanes + 4, high);
      }
    });
    from_tiles(tiles, first, columns);
  }
}

Vector BandedSolver::inverse_forms(const MatrixView& z) const {
  Vector forms(z.cols());
  for (Index first = 0; first < z.cols(); first += Tile::width) {
    const Tile* tiles = eliminated(factor_, z, first);
    Tile sums{};
    vectorised([&, size = z.rows()] {
      Half low_sum{}, high_sum{};
      for (Index j = 0; j < size; ++j) {
        const Half low = load<Half>(tiles[j].lanes), high = load<Half>(tiles[j].lanes + 4);
        low_sum += factor_(0, j) * low * low;
        high_sum += factor_(0, j) * high * high;
      }
      store(sums.lanes, low_sum);
      store(sums.lanes + 4, high_sum);
    });
    std::copy_n(sums.lanes, std::min(Tile::width, z.cols() - first), &forms[first]);
  }
  return forms;
}

// With ℓ(ε) = log det(G + (1 + ε)λK) over r non-null directions, tr S = r − ℓ' and
// tr(2S − S'S) = r + ℓ''. So factorise once, carrying each entry's first two derivatives.
HatTraces hat_traces(const Banded& gram, const Banded& penalty, double lambda) {
  Matrix value = gram.plus(lambda, penalty).band;
  const Vector diagonal = value.row(0);
  Matrix slope = Matrix::Zero(value.rows(), value.cols()), bend = slope;
  slope.topRows(penalty.band.rows()) = lambda * penalty.band;
  return with_bandwidth(value.rows() - 1, [&, size = gram.size()](auto width) {
    HatTraces traces{0, 0};
    for (Index j = 0; j < size; ++j) {
      if (width > 64 && j % 16 == 0) interruption_point();
      double *v = &value(0, j), *s = &slope(0, j), *b = &bend(0, j);
      if (!(v[0] > null_pivot * diagonal[j])) continue;
      const double inverse = 1 / v[0], shrunk = s[0] * inverse;
      traces.hat += 1 - shrunk;
      traces.residual += 1 + b[0] * inverse - shrunk * shrunk;
      // Entries past the last row are zero, so each update may run the whole band.
      const auto eliminate = [&](Index k) {
        const double lv = v[k] * inverse, ls = (s[k] - lv * s[0]) * inverse;
        const double lb = (b[k] - 2 * ls * s[0] - lv * b[0]) * inverse;
        const Index shift = k * width;
#pragma omp simd
        for (Index i = k; i <= width; ++i) {
          v[shift + i] -= lv * v[i];
          s[shift + i] -= lv * s[i] + ls * v[i];
          b[shift + i] -= lv * b[i] + 2 * ls * s[i] + lb * v[i];
        }
      };
      for (Index k = 1; k <= width; ++k) {
        if (j + k < size) eliminate(k);
      }
    }
    return traces;
  });
}

}  // namespace cwboost
