#include "common/banded.h"

#include <algorithm>
#include <array>
#include <type_traits>

#include "common/limits.h"
#include "common/parallel.h"
#include "common/simd.h"
#include "common/tile.h"

namespace cwboost {
namespace {

/// A pivot this far below its diagonal entry is rounding error.
constexpr double null_pivot = 1e-11;

/// Calls `kernel(lanes, bandwidth)`, the latter as a constant where it is small, so that its loops
/// unroll.
template <class Kernel>
auto with_bandwidth(Index bandwidth, const Kernel& kernel) {
  return vectorised([&](auto lanes) {
    if (bandwidth == 1) return kernel(lanes, std::integral_constant<Index, 1>{});
    if (bandwidth == 3) return kernel(lanes, std::integral_constant<Index, 3>{});
    return kernel(lanes, bandwidth);
  });
}

/// L⁻¹z for eight columns from `first`, then a band of zeros. Valid until this thread's next call.
Tile* eliminated(const Matrix& factor, const MatrixView& z, Index first) {
  thread_local std::vector<Tile> scratch;
  const Index size = z.rows();
  if (length(scratch) < size + factor.rows()) scratch.resize(size + factor.rows());
  Tile* tiles = scratch.data();
  to_tiles(z, first, tiles);
  std::fill_n(tiles + size, factor.rows(), Tile{});
  with_bandwidth(factor.rows() - 1, [=, entries = factor.data()](auto lanes, auto width) {
    const double* column = entries;
    Tile* own = tiles;
    Held<lanes> value(*own);
    // Two columns at a time halve the stores. The band has zeros past the matrix.
    for (Tile* end = own + size - 1; width > 0 && own < end; own += 2, column += 2 * (width + 1)) {
      const double* next_column = column + width;
      const auto next = Held<lanes>(own[1]).minus(column[1], value);
      next.put(own[1]);
      for (Index k = 2; k <= width; ++k)
        Held<lanes>(own[k]).minus(column[k], value).minus(next_column[k], next).put(own[k]);
      Held<lanes>(own[width + 1]).minus(next_column[width + 1], next).put(own[width + 1]);
      value = Held<lanes>(own[2]);
    }
  });
  return tiles;
}

/// A number with the first terms of its Taylor series in some parameter.
template <class Value, int Terms>
using Series = std::array<Value, Terms>;

template <class Value, int Terms>
void add_product(Series<Value, Terms>& sum, const Series<Value, Terms>& a,
                 const Series<double, Terms>& b) {
#pragma GCC unroll 3
  for (int order = 0; order < Terms; ++order) {
    Value product = a[0] * b[order];  // apart, so that a running sum waits for one addition
#pragma GCC unroll 2
    for (int k = 1; k <= order; ++k) product += a[k] * b[order - k];
    sum[order] += product;
  }
}

/// LDL' of a band whose entries are series. A column gathers what it owes to the earlier ones in
/// registers, which is several times as fast as handing its own on in memory.
template <int Terms>
class Elimination {
 public:
  using Entry = Series<double, Terms>;

  Elimination(Index size, Index width)
      : width_(width),
        stride_(width + 1 + (is_narrow(width) ? 0 : block)),
        columns_(Matrix::Zero(stride_, Terms * size)),
        inverses_(size) {}

  /// One term of the band's entries; after `run`, of those of LD.
  auto band(int term) { return columns_.middleCols(term * size(), size()).topRows(width_ + 1); }
  Entry entry(Index below, Index column) const { return read<double>(&columns_(below, column)); }
  /// Of the pivots, and zero for a null direction.
  const std::vector<Entry>& inverses() const { return inverses_; }

  void run() {
    std::vector<Entry> factors(width_ + 1);
    with_bandwidth(width_, [&](auto lanes, auto width) {
      for (Index j = 0; j < size(); ++j) {
        if (width > 64 && j % 16 == 0) interruption_point();
        const double diagonal = columns_(0, j);
        for (Index back = 1; back <= std::min<Index>(width, j); ++back) {
          Entry product{};
          add_product<double, Terms>(product, entry(back, j - back), inverses_[j - back]);
          for (int term = 0; term < Terms; ++term) factors[back][term] = -product[term];
        }
        if constexpr (std::is_integral_v<decltype(width)>) {
          if (is_narrow(width)) gather<double, 1>(j, width, factors.data());
          if (!is_narrow(width)) gather<Lanes<lanes>, block / lanes>(j, width, factors.data());
        } else {
          gather<double, 1>(j, width, factors.data());
        }
        if (columns_(0, j) > null_pivot * diagonal) inverses_[j] = inverse(entry(0, j));
      }
    });
  }

 private:
  /// The rows gathered at once. As many zeros follow each column, so none needs a remainder.
  static constexpr Index block = 8;
  static bool is_narrow(Index width) { return width <= 3; }
  Index size() const { return length(inverses_); }

  template <class Pack>
  Series<Pack, Terms> read(const double* from) const {
    Series<Pack, Terms> series;
#pragma GCC unroll 3
    for (int term = 0; term < Terms; ++term)
      series[term] = load<Pack>(from + term * size() * stride_);
    return series;
  }

  template <class Pack, int Packs>
  void gather(Index j, auto width, const Entry* factors) {
    constexpr Index lanes = sizeof(Pack) / sizeof(double);
    for (Index below = 0; below <= width; below += Packs * lanes) {
      double* own = &columns_(below, j);
      Series<Pack, Terms> sums[Packs];
#pragma GCC unroll 2
      for (int p = 0; p < Packs; ++p) sums[p] = read<Pack>(own + p * lanes);
      for (Index back = std::min<Index>(width - below, j); back >= 1; --back) {
#pragma GCC unroll 2
        for (int p = 0; p < Packs; ++p) {
          add_product<Pack, Terms>(sums[p], read<Pack>(own - back * (stride_ - 1) + p * lanes),
                                   factors[back]);
        }
      }
#pragma GCC unroll 6
      for (int k = 0; k < Packs * Terms; ++k)
        store(own + k / Terms * lanes + k % Terms * size() * stride_, sums[k / Terms][k % Terms]);
    }
  }

  static Entry inverse(const Entry& pivot) {
    Entry result{1 / pivot[0]};
    for (int order = 1; order < Terms; ++order) {
      for (int k = 0; k < order; ++k) result[order] -= result[0] * result[k] * pivot[order - k];
    }
    return result;
  }

  Index width_, stride_;
  Matrix columns_;
  std::vector<Entry> inverses_;
};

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
  // Most diagonals of a product's band are empty.
  Vector sizes = Vector::Ones(band.rows());
  if (bandwidth() > 3) {
    sizes.setZero();
    for (Index j = 0; j < size(); ++j) sizes += band.col(j).cwiseAbs();
  }
  for (Index k = 1; k <= bandwidth(); ++k) {
    if (sizes[k] == 0) continue;
    const Index count = size() - k;
    const Vector diagonal = band.row(k).head(count);
    result.bottomRows(count) += diagonal.asDiagonal() * right.topRows(count);
    result.topRows(count) += diagonal.asDiagonal() * right.bottomRows(count);
  }
  return result;
}

double Banded::quadratic_form(const double* x) const {
  return with_bandwidth(bandwidth(), [&, count = size()](auto, auto width) {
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

BandedSolver::BandedSolver(const Banded& matrix) {
  Elimination<1> elimination(matrix.size(), matrix.bandwidth());
  elimination.band(0) = matrix.band;
  elimination.run();
  factor_ = elimination.band(0);
  for (Index j = 0; j < matrix.size(); ++j) {
    const double inverse = elimination.inverses()[j][0];
    factor_.col(j) *= inverse;
    factor_(0, j) = inverse;
  }
}

void BandedSolver::solve(double* x) const {
  with_bandwidth(factor_.rows() - 1, [&, size = factor_.cols()](auto, auto width) {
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
    with_bandwidth(factor_.rows() - 1, [=, entries = factor_.data()](auto lanes, auto width) {
      for (Index j = size - 1; j >= 0; --j) {
        const double* column = entries + j * (width + 1);
        Held<lanes> even = Held<lanes>(tiles[j]).times(column[0]), odd;
        Index k = width;
        for (; k >= 2; k -= 2) {
          even = even.minus(column[k], Held<lanes>(tiles[j + k]));
          odd = odd.minus(column[k - 1], Held<lanes>(tiles[j + k - 1]));
        }
        even = even.plus(1, odd);
        (k ? even.minus(column[1], Held<lanes>(tiles[j + 1])) : even).put(tiles[j]);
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
    vectorised([&, size = z.rows()](auto lanes) {
      Held<lanes> sum;
      for (Index j = 0; j < size; ++j) {
        const Held<lanes> value(tiles[j]);
        sum = sum.plus(value.times(factor_(0, j)), value);
      }
      sum.put(sums);
    });
    std::copy_n(sums.lanes, std::min(Tile::width, z.cols() - first), &forms[first]);
  }
  return forms;
}

// With ℓ(ε) = log det(G + (1 + ε)λK) over r non-null directions, tr S = r − ℓ' and
// tr(2S − S'S) = r + ℓ''. So factorise once, carrying each entry's first two derivatives.
HatTraces hat_traces(const Banded& gram, const Banded& penalty, double lambda) {
  require(gram.size() == penalty.size(), "a penalty must have one row for each coefficient");
  Elimination<3> elimination(gram.size(), std::max(gram.bandwidth(), penalty.bandwidth()));
  elimination.band(1).topRows(penalty.band.rows()) = lambda * penalty.band;
  elimination.band(0) = elimination.band(1);
  elimination.band(0).topRows(gram.band.rows()) += gram.band;
  elimination.run();
  HatTraces traces{0, 0};
  for (Index j = 0; j < gram.size(); ++j) {
    const double inverse = elimination.inverses()[j][0];
    if (inverse == 0) continue;
    const auto pivot = elimination.entry(0, j);
    const double shrunk = pivot[1] * inverse;
    traces.hat += 1 - shrunk;
    traces.residual += 1 + 2 * pivot[2] * inverse - shrunk * shrunk;
  }
  return traces;
}

}  // namespace cwboost
