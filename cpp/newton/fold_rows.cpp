#include "newton/fold_rows.h"

#include <cmath>

#include "common/parallel.h"
#include "common/simd.h"

namespace cwboost {
namespace {

constexpr Index chunk = 128, block_rows = 3000;

/// sums += U'U on and below the diagonal, for U of `chunk` rows and a multiple of 4 columns.
void add_inner_products(const Matrix& values, Matrix& sums) {
  using Pack = Lanes<4>;
  vectorised([&] {
    for (Index a = 0; a < values.cols(); a += 4) {
      for (Index b = 0; b < a + 4; b += 2) {
        Pack tile[4][2] = {};
        const double *left = &values(0, a), *right = &values(0, b);
        for (Index i = 0; i < chunk; i += 4) {
          const Pack first = load<Pack>(right + i), second = load<Pack>(right + chunk + i);
          for (Index k = 0; k < 4; ++k) {
            const Pack other = load<Pack>(left + k * chunk + i);
            tile[k][0] += other * first;
            tile[k][1] += other * second;
          }
        }
        for (Index k = 0; k < 8; ++k) {
          sums(a + k / 2, b + k % 2) += total(tile[k / 2][k % 2]);
        }
      }
    }
  });
}

}  // namespace

FoldRows::FoldRows(Designs designs, const Loss& loss, const Targets& targets, const Vector& offset,
                   const std::vector<Resample>& folds)
    : designs_(std::move(designs)), rows_(targets.rows()) {
  require(!folds.empty() && rows_ > 0, "there must be rows and folds");
  for (const auto& design : designs_) {
    require(design && design->rows() == rows_, "a design has the wrong number of rows");
    starts_.push_back(starts_.back() + design->size());
  }
  for (const Resample& resample : folds) {
    Fold& fold = folds_.emplace_back();
    fold.loss = loss.bind({targets.y, resample.weights});
    require(fold.loss->traits().intercept, "Newton rounds need a loss with an intercept");
    scores_ = fold.loss->traits().scores;
    fold.test = resample.test;
    require((fold.test.array() >= 0 && fold.test.array() < rows_).all(),
            "a test row is out of range");
    fold.scores = starting_scores(rows_, Vector::Zero(scores_), offset);
    fold.descent.resize(rows_, scores_);
    fold.curvature.resize(rows_, scores_);
    if (fold.test.size()) fold.test_loss = loss.bind(targets.subset(fold.test));
  }
  coefficients_.setZero(starts_.back(), length(folds_) * scores_);
}

void FoldRows::add_fixed(const Designs& designs, const Matrix& coefficients) {
  Index total = 0;
  for (const auto& design : designs) {
    require(design && design->rows() == rows_, "a design has the wrong number of rows");
    total += design->size();
  }
  require(coefficients.rows() == total && coefficients.cols() == coefficients_.cols(),
          "the coefficients have the wrong shape");
  parallel_for(length(folds_), 1.0 * rows_ * length(designs), [&](Index f) {
    Index start = 0;
    for (const auto& design : designs) {
      const auto part = coefficients.block(start, f * scores_, design->size(), scores_);
      if (!part.isZero(0)) design->accumulate(part, 0, folds_[f].scores);
      start += design->size();
    }
    folds_[f].evaluated = false;
  });
}

void FoldRows::move_fold(Fold& fold, const MatrixView& change) const {
  std::vector<std::pair<const Design*, Matrix>> moves;
  for (Index j = 0; j < length(designs_); ++j) {
    const auto part = change.middleRows(starts_[j], designs_[j]->size());
    if (!part.isZero(0))
      moves.emplace_back(designs_[j].get(), designs_[j]->local_coefficients(part));
  }
  if (moves.empty() && fold.evaluated) return;
  const Blocks blocks(rows_, fold.loss->traits().additive ? block_rows : rows_);
  fold.train_risk =
      fold.loss->constant() + sum_blocks(blocks, 3.0 + moves.size(), [&](Index begin, Index end) {
        for (const auto& [design, local] : moves) {
          for (Index k = 0; k < scores_; ++k)
            design->accumulate(&local(0, k), begin, end - begin, &fold.scores(begin, k));
        }
        return fold.loss->evaluate({begin, end - begin, rows_, &fold.scores(begin, 0),
                                    &fold.descent(begin, 0), &fold.curvature(begin, 0)});
      });
  if (fold.test_loss) fold.test_risk = fold.test_loss->risk(fold.scores(fold.test, Eigen::all));
  fold.evaluated = true;
}

void FoldRows::move_to(const Matrix& coefficients) {
  require(
      coefficients.rows() == coefficients_.rows() && coefficients.cols() == coefficients_.cols(),
      "the coefficients have the wrong shape");
  if (folds_[0].evaluated && coefficients == coefficients_) return;
  parallel_for(length(folds_), 10.0 * rows_ + coefficients.rows(), [&](Index f) {
    auto current = coefficients_.middleCols(f * scores_, scores_);
    move_fold(folds_[f], coefficients.middleCols(f * scores_, scores_) - current);
    current = coefficients.middleCols(f * scores_, scores_);
  });
}

RowSums::Slopes FoldRows::slopes(const Matrix& coefficients) {
  move_to(coefficients);
  const Index count = length(folds_);
  Slopes slopes{Matrix(coefficients.rows(), coefficients.cols()), Vector(count), Vector(count)};
  parallel_for(length(designs_) * count, (rows_ + 150.0) * scores_, [&](Index task) {
    const Index j = task / count, f = task % count;
    designs_[j]->project(folds_[f].descent,
                         slopes.z.block(starts_[j], f * scores_, designs_[j]->size(), scores_));
  });
  for (Index f = 0; f < count; ++f) {
    slopes.train_risk[f] = folds_[f].train_risk;
    slopes.test_risk[f] = folds_[f].test_risk;
  }
  return slopes;
}

std::vector<Banded> FoldRows::grams(const Matrix& coefficients) {
  move_to(coefficients);
  Vector curvature = Vector::Zero(rows_);
  for (const Fold& fold : folds_) curvature += fold.curvature.rowwise().sum() / coefficients.cols();
  std::vector<Banded> grams(designs_.size());
  parallel_for(length(grams), 2.0 * rows_ + 2000,
               [&](Index j) { grams[j] = designs_[j]->gram(curvature.data()); });
  return grams;
}

Matrix FoldRows::curvature_along(const Fold& fold, const MatrixView& directions,
                                 const std::vector<Index>& active) const {
  const Index count = length(active), padded = (count + 3) / 4 * 4;
  std::vector<Matrix> local;
  for (const Index j : active) {
    const Design& design = *designs_.at(j);
    local.push_back(design.local_coefficients(directions.middleRows(starts_[j], design.size())));
  }
  const Matrix lower =
      sum_blocks(Blocks(rows_, block_rows), 2.0 * count, [&](Index first, Index end) {
        Matrix sums = Matrix::Zero(padded, padded), values(chunk, padded);
        Vector roots(chunk);
        for (Index begin = first; begin < end; begin += chunk) {
          const Index rows = std::min(chunk, end - begin);
          for (Index k = 0; k < scores_; ++k) {
            values.setZero();
            for (Index a = 0; a < count; ++a)
              designs_[active[a]]->accumulate(&local[a](0, k), begin, rows, &values(0, a));
            roots.head(rows) = fold.curvature.col(k).segment(begin, rows).cwiseSqrt();
            vectorised([&] {
              for (Index a = 0; a < count; ++a) {
                double* column = &values(0, a);
#pragma omp simd
                for (Index i = 0; i < rows; ++i) column[i] *= roots.data()[i];
              }
            });
            add_inner_products(values, sums);
          }
        }
        return sums;
      });
  return lower.topLeftCorner(count, count).selfadjointView<Eigen::Lower>();
}

std::vector<Matrix> FoldRows::curvatures(const Matrix& coefficients, const Matrix& directions,
                                         const Active& active) {
  move_to(coefficients);
  require(active.size() == folds_.size() && directions.rows() == coefficients.rows() &&
              directions.cols() == coefficients.cols(),
          "the directions have the wrong shape");
  std::vector<Matrix> curvatures(folds_.size());
  parallel_for(length(folds_), 2.0 * rows_ * active[0].size(), [&](Index f) {
    curvatures[f] =
        curvature_along(folds_[f], directions.middleCols(f * scores_, scores_), active[f]);
  });
  return curvatures;
}

Vector FoldRows::noise(const Matrix& coefficients) {
  move_to(coefficients);
  Vector sums = Vector::Zero(2);
  for (const Fold& fold : folds_) {
    const Vector weights = fold.loss->targets().all_weights();
    sums[0] += (weights.array() > 0)
                   .select(fold.descent.rowwise().squaredNorm().cwiseQuotient(weights), 0)
                   .sum();
    sums[1] += fold.curvature.sum();
  }
  return sums;
}

bool FoldRows::adapt(const Matrix& coefficients, double progress) {
  if (!folds_[0].loss->traits().adaptive) return false;
  move_to(coefficients);
  parallel_for(length(folds_), 20.0 * rows_, [&](Index f) {
    Fold& fold = folds_[f];
    fold.loss->adapt(fold.scores, progress);
    if (progress == 0 && fold.test_loss) fold.test_loss->state = fold.loss->state;
    fold.evaluated = false;
  });
  return true;
}

Matrix FoldRows::states() const {
  Matrix states(2, length(folds_));
  for (Index f = 0; f < states.cols(); ++f) {
    const Fold& fold = folds_[f];
    states.col(f) << fold.loss->state, (fold.test_loss ? fold.test_loss : fold.loss)->state;
  }
  return states;
}

void FoldRows::set_states(const Matrix& states) {
  require(states.rows() == 2 && states.cols() == length(folds_), "the states have the wrong shape");
  for (Index f = 0; f < states.cols(); ++f) {
    Fold& fold = folds_[f];
    fold.loss->state = states(0, f);
    if (fold.test_loss) fold.test_loss->state = states(1, f);
    fold.evaluated = false;
  }
}

Matrix FoldRows::held_out_scores(const Matrix& coefficients) {
  move_to(coefficients);
  Matrix scores = Matrix::Constant(rows_, scores_, std::nan(""));
  for (const Fold& fold : folds_)
    scores(fold.test, Eigen::all) = fold.scores(fold.test, Eigen::all);
  return scores;
}

}  // namespace cwboost
