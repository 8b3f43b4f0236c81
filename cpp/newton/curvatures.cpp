// The curvature of the risk along a few directions.

#include "common/parallel.h"
#include "common/simd.h"
#include "newton/fold_rows.h"

namespace cwboost {
namespace {

constexpr Index chunk = 64;

/// U'U, for U with a multiple of 4 columns, over its first `rows` rows, a multiple of `chunk`.
Matrix inner_products(const Matrix& values, Index rows, Index columns) {
  using Pack = Lanes<4>;
  Matrix sums = Matrix::Zero(4 * columns, columns);
  vectorised([&, stride = values.rows()] {
    for (Index begin = 0; begin < rows; begin += chunk) {
      for (Index a = 0; a < columns; a += 4) {
        for (Index b = 0; b < a + 4; b += 2) {
          Pack tile[4][2] = {};
          const double *left = &values(begin, a), *right = &values(begin, b);
          for (Index i = 0; i < chunk; i += 4) {
            const Pack first = load<Pack>(right + i), second = load<Pack>(right + stride + i);
            for (Index k = 0; k < 4; ++k) {
              const Pack other = load<Pack>(left + k * stride + i);
              tile[k][0] += other * first;
              tile[k][1] += other * second;
            }
          }
          for (Index k = 0; k < 8; ++k)
            add_to(&sums(4 * (a + k / 2), b + k % 2), tile[k / 2][k % 2]);
        }
      }
    }
  });
  const Matrix lower =
      sums.reshaped(4, columns * columns).colwise().sum().reshaped(columns, columns);
  return lower.selfadjointView<Eigen::Lower>();
}

}  // namespace

std::vector<Matrix> FoldRows::curvatures(const Matrix& coefficients, const Matrix& directions,
                                         const Active& active) {
  const Index folds = length(folds_), columns = scores_.cols();
  require(
      length(active) == folds && directions.rows() == stack_.rows() && directions.cols() == columns,
      "the directions have the wrong shape");
  if (!folds_[0].loss->traits().quadratic) scores(coefficients);
  // Each fold has a matrix of its directions' values, with one score's rows below another's.
  const Index used = rows_ * score_count_, padded = (used + chunk - 1) / chunk * chunk;
  direction_values_.resize(folds);
  Matrix roots(rows_, columns);
  std::map<Index, std::vector<std::pair<Index, Index>>> places;
  for (Index f = 0; f < folds; ++f) {
    const Index count = length(active[f]);
    for (Index a = 0; a < count; ++a) places[active[f][a]].emplace_back(f, a);
    // The spare rows keep columns from sharing cache sets.
    if (direction_values_[f].cols() < count + 3)
      direction_values_[f].setZero(padded + 8, count + 11);
  }
  parallel_for(folds, 8.0 * used, [&](Index f) {
    auto own = fold_of(roots, f);
    double* unwanted = direction_values_[f].data();
    folds_[f].loss->evaluate({0, rows_, rows_, fold_of(scores_, f).data(), unwanted, own.data()});
    own = (own / std::max(own.sum(), 1e-300)).cwiseSqrt();
  });
  const std::vector wanted(places.begin(), places.end());
  parallel_for(length(wanted), 1.0 * rows_ * columns, [&](Index task) {
    const auto& [j, users] = wanted[task];
    const Effect effect(*designs_.at(j), stack_.part(directions, j));
    thread_local Matrix values;
    values.resize(rows_, columns);
    Effect::sum({&effect, 1}, 0, values);
    for (const auto& [f, a] : users) {
      vectorised([used, to = &direction_values_[f](0, a), from = fold_of(values, f).data(),
                  root = fold_of(roots, f).data()] {
#pragma omp simd
        for (Index i = 0; i < used; ++i) to[i] = from[i] * root[i];
      });
    }
  });
  std::vector<Matrix> curvatures(folds);
  parallel_for(folds, 0.05 * used * length(wanted) * length(wanted), [&](Index f) {
    const Index count = length(active[f]);
    curvatures[f] = inner_products(direction_values_[f], padded, (count + 3) / 4 * 4)
                        .topLeftCorner(count, count);
  });
  return curvatures;
}

}  // namespace cwboost
