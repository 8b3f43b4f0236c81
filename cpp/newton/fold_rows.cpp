#include "newton/fold_rows.h"

#include "common/parallel.h"

namespace cwboost {
namespace {

/// Of the floors: a share of the mean curvature, and a multiple of the mean Newton step.
constexpr double least_share = 0.02, longest_step = 5;

Blocks blocks_of(Index rows) { return {rows, std::clamp<Index>(rows / 4, 256, cached_rows)}; }

/// This thread's memory for a matrix that is soon dropped.
Eigen::Map<Matrix> scratch(int slot, Index rows, Index columns) {
  thread_local Vector memory[2];
  const Index size = rows * columns;
  if (memory[slot].size() < size || memory[slot].size() > 4 * size + 1'000'000)
    memory[slot].resize(size);
  return {memory[slot].data(), rows, columns};
}

}  // namespace

FoldRows::FoldRows(const Loss& loss, const Targets& targets, const Vector& offset,
                   const std::vector<Resample>& folds)
    : folds_(folds.size()), rows_(targets.rows()) {
  require(!folds.empty() && rows_ > 0, "there must be rows and folds");
  parallel_for(length(folds), 10.0 * rows_, [&](Index f) {
    Fold& fold = folds_[f];
    fold.loss = loss.bind({targets.y, folds[f].weights});
    fold.test = folds[f].test;
    require((fold.test.array() >= 0 && fold.test.array() < rows_).all(),
            "a test row is out of range");
    if (fold.test.size()) fold.test_loss = loss.bind(targets.subset(fold.test));
  });
  score_count_ = folds_[0].loss->traits().scores;
  scores_ = starting_scores(rows_, Vector::Zero(length(folds_) * score_count_), offset);
}

void FoldRows::focus(Designs designs, const Designs& fixed, const Matrix& coefficients) {
  const Stack stack(fixed);
  require(coefficients.rows() == stack.rows() && coefficients.cols() == scores_.cols(),
          "the coefficients have the wrong shape");
  stack_ = Stack(designs);
  designs_ = std::move(designs);
  Applied before = std::exchange(applied_, {});
  const auto take_over = [&](const std::shared_ptr<const Design>& design) -> Matrix& {
    require(design->rows() == rows_ && !applied_.contains(design),
            "a design stands twice, or has the wrong number of rows");
    auto known = before.extract(design);
    return applied_[design] = known ? std::move(known.mapped()) : Matrix();
  };
  for (const auto& design : designs_) take_over(design);
  for (Index j = 0; j < stack.count(); ++j) {
    Matrix& applied = take_over(fixed[j]);
    Matrix change = stack.part(coefficients, j);
    if (applied.size()) change -= applied;
    if (!change.isZero(0)) pending_.emplace_back(*fixed[j], change);
    applied = stack.part(coefficients, j);
    retired_.push_back(fixed[j]);
  }
  // In the order of the last focus, as that of addresses would differ from run to run.
  for (const auto& design : std::exchange(in_order_, designs_)) {
    if (!before.contains(design) || !before[design].size()) continue;
    pending_.emplace_back(*design, -before[design]);
    retired_.push_back(design);
  }
  in_order_.insert(in_order_.end(), fixed.begin(), fixed.end());
}

std::vector<Effect> FoldRows::changes_to(const Matrix& coefficients) {
  require(coefficients.rows() == stack_.rows() && coefficients.cols() == scores_.cols(),
          "the coefficients have the wrong shape");
  std::vector<std::optional<Effect>> changes(designs_.size());
  parallel_for(stack_.count(), 3.0 * coefficients.size() / std::max<Index>(stack_.count(), 1),
               [&](Index j) {
                 Matrix& applied = applied_.at(designs_[j]);
                 const auto wanted = stack_.part(coefficients, j);
                 if (applied.size() ? applied == wanted : wanted.isZero(0)) return;
                 changes[j].emplace(*designs_[j],
                                    applied.size() ? Matrix(wanted - applied) : Matrix(wanted));
                 applied = wanted;
               });
  std::vector<Effect> effects = std::exchange(pending_, {});
  for (auto& change : changes) {
    if (change) effects.push_back(std::move(*change));
  }
  return effects;
}

// Returns each column's summed curvature, and then each fold's risk.
Vector FoldRows::evaluate(Index begin, Index rows) {
  const Index columns = scores_.cols();
  Vector sums = Vector::Zero(columns + length(folds_));
  auto descent = scratch(0, rows, columns), work = scratch(1, rows, 2 * score_count_);
  for (Index f = 0; f < length(folds_); ++f) {
    const double* scores = &scores_(begin, f * score_count_);
    if (score_count_ > 1) {  // a request has one stride for all its arrays
      work.rightCols(score_count_) = fold_of(scores_, f).middleRows(begin, rows);
      scores = &work(0, score_count_);
    }
    sums[columns + f] = folds_[f].loss->evaluate(
        {begin, rows, rows, scores, &descent(0, f * score_count_), work.data()});
    sums.segment(f * score_count_, score_count_) = work.leftCols(score_count_).colwise().sum();
  }
  for (Index g = 0; g < tile_groups(columns); ++g)
    to_tiles(descent, g * Tile::width, &descent_tiles_[g * rows_ + begin]);
  if (descent_.size()) descent_.middleRows(begin, rows) = descent;
  return sums;
}

void FoldRows::move(const std::vector<Effect>& effects, Slopes* slopes) {
  const Index columns = scores_.cols(), folds = length(folds_);
  const bool at_once = slopes && folds_[0].loss->traits().additive;
  if (effects.empty() && !slopes) return;
  const double cost = tile_groups(columns) * (2.0 * length(effects) + 20);
  Vector sums = sum_blocks(blocks_of(rows_), cost, [&](Index first, Index end) {
    Vector part = Vector::Zero(columns + folds);
    for (Index begin = first; begin < end; begin += cached_rows) {
      const Index rows = std::min(cached_rows, end - begin);
      if (!effects.empty()) {
        auto change = scratch(0, rows, columns);
        Effect::sum(effects, begin, change);
        scores_.middleRows(begin, rows) += change;
      }
      if (at_once) part += evaluate(begin, rows);
    }
    return part;
  });
  retired_.clear();
  if (!slopes) return;
  if (!at_once) sums = evaluate(0, rows_);
  slopes->mass = sums.head(columns);
  slopes->train_risk = slopes->test_risk = Vector::Zero(folds);
  parallel_for(folds, 1.0 * rows_ * score_count_, [&](Index f) {
    const Fold& fold = folds_[f];
    slopes->train_risk[f] = sums[columns + f] + fold.loss->constant();
    if (fold.test_loss)
      slopes->test_risk[f] = fold.test_loss->risk(fold_of(scores_, f)(fold.test, Eigen::all));
  });
}

void FoldRows::project(Matrix& z) const {
  // On many rows, a few designs share each trip of the gradient from memory.
  const Index batch = rows_ > 4 * cached_rows ? 3 : 1, groups = tile_groups(z.cols());
  const Index batches = (stack_.count() + batch - 1) / batch;
  parallel_for(batches * groups, 2.0 * batch * (rows_ + 200), [&](Index task) {
    const Index first = task / groups * batch, end = std::min(first + batch, stack_.count());
    const Index g = task % groups, column = g * Tile::width;
    std::vector<std::vector<Tile>> tables(batch);
    for (Index j = first; j < end; ++j) {
      if (designs_[j]->hats()) tables[j - first].resize(designs_[j]->hats()->table_size());
    }
    for (Index begin = 0; begin < rows_; begin += cached_rows) {
      const Index rows = std::min(cached_rows, rows_ - begin);
      for (Index j = first; j < end; ++j) {
        if (const auto& hats = designs_[j]->hats())
          hats->project(&descent_tiles_[g * rows_ + begin], begin, rows, tables[j - first].data());
      }
    }
    for (Index j = first; j < end; ++j) {
      auto own = stack_.part(z, j);
      if (designs_[j]->hats()) {
        from_tiles(tables[j - first].data(), column, own);
        continue;
      }
      for (Index k = column; k < std::min(column + Tile::width, z.cols()); ++k)
        designs_[j]->project(&descent_(0, k), &own(0, k));
    }
  });
}

RowSums::Slopes FoldRows::slopes(const Matrix& coefficients) {
  const auto effects = changes_to(coefficients);
  const bool all_hats = std::ranges::all_of(designs_, [](auto& one) { return !!one->hats(); });
  descent_.resize(all_hats ? 0 : rows_, scores_.cols());
  descent_tiles_.resize(tile_groups(scores_.cols()) * rows_);
  Slopes slopes;
  move(effects, &slopes);
  slopes.z.resize(coefficients.rows(), coefficients.cols());
  project(slopes.z);
  return slopes;
}

const Matrix& FoldRows::scores(const Matrix& coefficients) {
  move(changes_to(coefficients), nullptr);
  return scores_;
}

std::pair<Matrix, Matrix> FoldRows::derivatives(const Matrix& coefficients, Index fold) {
  const double* own = fold_of(scores(coefficients), fold).data();
  Matrix descent(rows_, score_count_), curvature(rows_, score_count_);
  folds_.at(fold).loss->evaluate({0, rows_, rows_, own, descent.data(), curvature.data()});
  return {std::move(descent), std::move(curvature)};
}

/// Where a fit is nearly certain the curvature vanishes. Such rows must still hold a curve where it
/// is, and one that proves the fit wrong must not ask for an endless step.
static Matrix floors_of(const Loss& loss, const Matrix& descent, const Matrix& curvature) {
  Matrix least(2, curvature.cols());
  for (Index k = 0; k < least.cols(); ++k) {
    const double total = curvature.col(k).sum(), pull = descent.col(k).cwiseAbs().sum();
    least(0, k) = least_share * total / loss.targets().total_weight();
    least(1, k) = pull > 1e-200 ? total / (longest_step * pull) : 0;
  }
  return least;
}

Matrix FoldRows::floors(const Matrix& coefficients) {
  const auto [descent, curvature] = derivatives(coefficients, length(folds_) - 1);
  return floors_of(*folds_.back().loss, descent, curvature);
}

std::vector<Banded> FoldRows::grams(const Matrix& coefficients, bool by_score) {
  Matrix descent, curvature;
  std::tie(descent, curvature) = derivatives(coefficients, length(folds_) - 1);
  const Loss& loss = *folds_.back().loss;
  if (!loss.traits().quadratic) {
    const Matrix least = given_floors.size() ? given_floors : floors_of(loss, descent, curvature);
    require(least.rows() == 2 && least.cols() == score_count_, "the floors have the wrong shape");
    const Vector weights = loss.targets().all_weights();
    if (!loss.traits().scaled_gradient) {
      // This stand-in peaks where a target lies, which would tell a fold of its held-out rows.
      curvature = weights * least.row(0) / least_share;
    } else if (by_score) {
      curvature = curvature.cwiseMax(weights * least.row(0))
                      .cwiseMax(descent.cwiseAbs() * least.row(1).asDiagonal());
    }
  }
  if (!by_score && score_count_ > 1) curvature = Vector(curvature.rowwise().mean());
  const Index count = stack_.count();
  std::vector<Banded> grams(count * curvature.cols());
  parallel_for(length(grams), 2.0 * rows_ + 2000, [&](Index task) {
    grams[task] = designs_[task % count]->gram(&curvature(0, task / count));
  });
  return grams;
}

Vector FoldRows::risks_without(const Matrix& coefficients) {
  const Index last = length(folds_) - 1;
  const auto whole = fold_of(scores(coefficients), last);
  Vector risks(stack_.count() + 1);
  parallel_for(risks.size(), 5.0 * rows_, [&](Index j) {
    Matrix rest = whole;
    if (j < stack_.count()) {
      const Effect effect(*designs_[j], stack_.part(coefficients, j).rightCols(score_count_));
      Effect::sum({&effect, 1}, 0, rest);
      rest = whole - rest;
    }
    risks[j] = folds_[last].loss->risk(rest);
  });
  return risks;
}

bool FoldRows::adapt(const Matrix& coefficients, double progress, bool for_tests) {
  if (!folds_[0].loss->traits().adaptive) return false;
  scores(coefficients);
  parallel_for(length(folds_), 20.0 * rows_, [&](Index f) {
    Fold& fold = folds_[f];
    fold.loss->adapt(fold_of(scores_, f), progress);
    const bool shared = progress == 0 || (for_tests && fold.loss->traits().likelihood_state);
    if (shared && fold.test_loss) fold.test_loss->state = fold.loss->state;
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
  }
}

}  // namespace cwboost
