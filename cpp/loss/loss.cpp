#include "loss/loss.h"

#include <algorithm>
#include <cmath>

#include "common/parallel.h"
#include "common/root.h"

namespace cwboost {

Targets Targets::subset(const RowIndices& chosen) const {
  return {std::make_shared<Matrix>((*y)(chosen, Eigen::all)),
          weights.size() ? Vector(weights(chosen)) : Vector()};
}

std::unique_ptr<Loss> Loss::bind(Targets targets) const {
  require(targets.y->cols() > 0, "there must be a target");
  require(targets.weights.size() == 0 || targets.weights.size() == targets.rows(),
          "there must be one weight for each row");
  auto bound = copy();
  bound->targets_ = std::move(targets);
  bound->prepare();
  return bound;
}

double Loss::mean_target() const {
  const Vector weights = targets_.all_weights();
  // Measured from one of the targets, so that a constant target gives exactly that constant.
  const auto y = targets_.y->col(0).array();
  return y[0] + ((y - y[0]) * weights.array()).sum() / weights.sum();
}

double Loss::risk(const Matrix& scores) const {
  const Index rows = scores.rows();
  const Blocks blocks(rows, traits().additive ? 12'000 : rows);
  return constant() + sum_blocks(blocks, 2, [&](Index begin, Index end) {
           return evaluate({begin, end - begin, rows, scores.data() + begin});
         });
}

Vector Loss::start(const Vector& offset) const {
  const Index rows = targets_.rows();
  Vector start = Vector::Constant(1, guess());
  if (offset.size()) start[0] -= offset.dot(targets_.all_weights()) / targets_.total_weight();
  Vector descent(rows), curvature(rows);
  const auto slope = [&](double constant, double* curvatures) {
    const Matrix scores = starting_scores(rows, Vector::Constant(1, constant), offset);
    evaluate({0, rows, rows, scores.data(), descent.data(), curvatures, false});
    return descent.sum();
  };
  const Sample from{start[0], slope(start[0], curvature.data())};
  const double newton_step = std::abs(from.value / curvature.sum());
  if (!(newton_step > 0 && std::isfinite(newton_step))) return start;
  start[0] = solve_decreasing([&](double constant) { return slope(constant, nullptr); }, from,
                              newton_step, start[0] - 1e9 * newton_step,
                              start[0] + 1e9 * newton_step, 1e-13 * descent.lpNorm<1>());
  return start;
}

Matrix starting_scores(Index rows, const Vector& start, const Vector& offset) {
  require(offset.size() == 0 || offset.size() == rows, "there must be one offset for each row");
  Matrix scores = start.transpose().replicate(rows, 1);
  if (offset.size()) scores.colwise() += offset;
  return scores;
}

double weighted_quantile(Vector values, const Vector& weights, double level) {
  constexpr double rounding = 1 - 1e-12;
  if (weights.size() == 0) {
    const auto rank = static_cast<Index>(std::ceil(level * values.size() * rounding)) - 1;
    std::nth_element(values.begin(), values.begin() + rank, values.end());
    return values[rank];
  }
  std::vector<std::pair<double, double>> rows;
  for (Index i = 0; i < values.size(); ++i) {
    if (weights[i] > 0) rows.emplace_back(values[i], weights[i]);
  }
  double wanted = level * weights.sum() * rounding;
  auto low = rows.begin(), high = rows.end();
  while (high - low > 1) {
    const auto middle = low + (high - low) / 2;
    std::nth_element(low, middle, high);
    double below = 0;
    for (auto row = low; row < middle; ++row) below += row->second;
    if (below >= wanted) {
      high = middle;
    } else {
      low = middle;
      wanted -= below;
    }
  }
  return low->first;
}

}  // namespace cwboost
