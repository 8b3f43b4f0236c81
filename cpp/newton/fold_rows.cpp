#include "newton/fold_rows.h"

#include "common/parallel.h"

namespace cwboost {
namespace {

/// Of the floors: a share of the mean curvature, and a multiple of the mean Newton step.
constexpr double least_share = 0.02, longest_step = 5;

/// Tall tables are taken in segments, whose gradient stays in the cache until it is projected.
constexpr Index segment_rows = 32 * 1024;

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
    : folds_(folds.size()), rows_(targets.rows()), offset_(offset) {
  require(!folds.empty() && rows_ > 0, "there must be rows and folds");
  parallel_for(length(folds), 10.0 * rows_, [&](Index f) {
    Fold& fold = folds_[f];
    fold.loss = loss.bind({targets.y, folds[f].weights});
    fold.test = folds[f].test;
    if (!std::ranges::is_sorted(fold.test)) std::ranges::sort(fold.test);
    require((fold.test.array() >= 0 && fold.test.array() < rows_).all(),
            "a test row is out of range");
    if (fold.test.size()) fold.test_loss = loss.bind(targets.subset(fold.test));
  });
  score_count_ = folds_[0].loss->traits().scores;
  scores_ = starting_scores(rows_, Vector::Zero(length(folds_) * score_count_), offset);
}

void FoldRows::restart() {
  applied_.clear();
  pending_.clear();
  retired_.clear();
  in_order_.clear();
  if (offset_.size()) {
    scores_.colwise() = offset_;
  } else {
    scores_.setZero();
  }
}

void FoldRows::focus(Designs designs, const Designs& fixed, const Matrix& coefficients) {
  const Stack stack(fixed);
  stack_ = Stack(designs);
  designs_ = std::move(designs);
  auto before = std::exchange(applied_, {});
  for (const Designs* own : {&std::as_const(designs_), &fixed}) {
    for (const auto& design : *own) {
      require(design->rows() == rows_ && !applied_.contains(design),
              "a design stands twice, or has the wrong number of rows");
      auto known = before.extract(design);
      applied_[design] = known ? std::move(known.mapped()) : Applied();
    }
  }
  apply(fixed, stack, coefficients);
  retired_.insert(retired_.end(), fixed.begin(), fixed.end());
  // In the order of the last focus, as that of addresses would differ from run to run.
  for (const auto& design : std::exchange(in_order_, designs_)) {
    if (!before.contains(design) || !before[design].coefficients.size()) continue;
    pending_.emplace_back(*design, -before[design].coefficients);
    retired_.push_back(design);
  }
  in_order_.insert(in_order_.end(), fixed.begin(), fixed.end());
}

void FoldRows::apply(const Designs& designs, const Stack& stack, const Matrix& coefficients) {
  require(coefficients.rows() == stack.rows() && coefficients.cols() == scores_.cols(),
          "the coefficients have the wrong shape");
  std::vector<std::optional<Effect>> changes(designs.size());
  const double cost = 3.0 * coefficients.size() / std::max<Index>(stack.count(), 1);
  parallel_for(stack.count(), cost, [&](Index j) {
    Matrix& applied = applied_.at(designs[j]).coefficients;
    const auto wanted = stack.part(coefficients, j);
    if (!applied.size()) {
      if (wanted.isZero(0)) return;
      changes[j].emplace(*designs[j], wanted);
    } else {
      if (applied == wanted) return;
      changes[j].emplace(*designs[j], applied = wanted - applied);
    }
    applied = wanted;
  });
  for (auto& change : changes) {
    if (change) pending_.push_back(std::move(*change));
  }
}

std::vector<Effect> FoldRows::changes_to(const Matrix& coefficients) {
  apply(designs_, stack_, coefficients);
  return std::exchange(pending_, {});
}

Vector FoldRows::evaluate(Index begin, Index rows, Index place) {
  const Index columns = scores_.cols(), folds = length(folds_);
  Vector sums = Vector::Zero(columns + 2 * folds);
  auto descent = scratch(0, rows, columns), work = scratch(1, rows, 2 * score_count_);
  for (Index f = 0; f < folds; ++f) {
    const Fold& fold = folds_[f];
    const double* scores = &scores_(begin, f * score_count_);
    if (score_count_ > 1) {  // a request has one stride for all its arrays
      work.rightCols(score_count_) = fold_of(scores_, f).middleRows(begin, rows);
      scores = &work(0, score_count_);
    }
    sums[columns + f] = fold.loss->evaluate(
        {begin, rows, rows, scores, &descent(0, f * score_count_), work.data()});
    sums.segment(f * score_count_, score_count_) = work.leftCols(score_count_).colwise().sum();

    const Index first = std::ranges::lower_bound(fold.test, begin) - fold.test.begin();
    const Index count =
        std::ranges::lower_bound(fold.test, begin + rows) - fold.test.begin() - first;
    if (count == 0) continue;
    const Matrix held_out = fold_of(scores_, f)(fold.test.segment(first, count), Eigen::all);
    sums[columns + folds + f] = fold.test_loss->evaluate({first, count, count, held_out.data()});
  }
  for (Index g = 0; g < length(descent_tiles_); ++g)
    to_tiles(descent, g * Tile::width, &descent_tiles_[g][place]);
  if (descent_.size()) descent_.middleRows(begin, rows) = descent;
  return sums;
}

Vector FoldRows::move(const std::vector<Effect>& effects, Index begin, Index end, bool evaluating) {
  const Index columns = scores_.cols();
  const double cost = tile_groups(columns) * (2.0 * length(effects) + 20);
  return sum_blocks(blocks_of(end - begin), cost, [&](Index from, Index to) {
    Vector sums = Vector::Zero(columns + 2 * length(folds_));
    for (Index place = from; place < to; place += cached_rows) {
      const Index rows = std::min(cached_rows, to - place);
      if (!effects.empty()) {
        auto change = scratch(0, rows, columns);
        Effect::sum(effects, begin + place, change);
        scores_.middleRows(begin + place, rows) += change;
      }
      if (evaluating) sums += evaluate(begin + place, rows, place);
    }
    return sums;
  });
}

void FoldRows::project(const std::vector<Index>& wanted, Index begin, Index end, Tables& tables,
                       Matrix& z) const {
  const Index groups = length(descent_tiles_);
  parallel_for(length(tables), 3.0 * (end - begin + 200), [&](Index task) {
    const Index j = wanted[task / groups], column = task % groups * Tile::width;
    auto own = stack_.part(z, j);
    if (const auto& hats = designs_[j]->hats()) {
      std::vector<Tile>& table = tables[task];
      table.resize(hats->table_size());
      hats->project(descent_tiles_[task % groups].data(), begin, end - begin, table.data());
      if (end < rows_) return;
      from_tiles(table.data(), column, own);
      table = std::vector<Tile>();
    } else if (end == rows_) {
      for (Index k = column; k < std::min(column + Tile::width, z.cols()); ++k)
        designs_[j]->project(&descent_(0, k), &own(0, k));
    }
  });
}

RowSums::Slopes FoldRows::slopes(const Matrix& coefficients, const std::vector<Index>& wanted) {
  require(std::ranges::all_of(wanted, [&](Index j) { return j >= 0 && j < stack_.count(); }) &&
              std::ranges::adjacent_find(wanted, std::greater_equal{}) == wanted.end(),
          "the wanted designs must be in range and in order");
  const auto effects = changes_to(coefficients);
  const Index columns = scores_.cols(), folds = length(folds_);
  const bool additive = folds_[0].loss->traits().additive;
  const bool all_hats = std::ranges::all_of(wanted, [&](Index j) { return !!designs_[j]->hats(); });
  const Index segments = additive ? (rows_ + segment_rows - 1) / segment_rows : 1;
  const Index segment = (rows_ + segments - 1) / segments;
  descent_.resize(all_hats ? 0 : rows_, columns);
  descent_tiles_.resize(tile_groups(columns));
  for (auto& tiles : descent_tiles_) tiles.resize(segment);

  Matrix z = Matrix::Zero(coefficients.rows(), columns);
  Vector sums = Vector::Zero(columns + 2 * folds);
  Tables tables(wanted.size() * descent_tiles_.size());
  for (Index begin = 0; begin < rows_; begin += segment) {
    const Index end = std::min(begin + segment, rows_);
    sums += move(effects, begin, end, additive);
    if (!additive) sums = evaluate(0, rows_, 0);
    project(wanted, begin, end, tables, z);
  }
  retired_.clear();
  Slopes slopes{std::move(z), sums.head(columns), sums.segment(columns, folds), sums.tail(folds)};
  for (Index f = 0; f < folds; ++f) {
    slopes.train_risk[f] += folds_[f].loss->constant();
    if (folds_[f].test_loss) slopes.test_risk[f] += folds_[f].test_loss->constant();
  }
  return slopes;
}

const Matrix& FoldRows::scores(const Matrix& coefficients) {
  if (const auto effects = changes_to(coefficients); !effects.empty())
    move(effects, 0, rows_, false);
  retired_.clear();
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
    const auto& design = designs_[task % count];
    const bool keeps = loss.traits().quadratic && curvature.cols() == 1;
    auto& kept = applied_.at(design).constant_gram;
    grams[task] = keeps && kept ? *kept : design->gram(&curvature(0, task / count));
    if (keeps && !kept) kept = grams[task];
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
