#include "newton/lockstep.h"

#include <numeric>

#include "common/parallel.h"

namespace cwboost {
namespace {

Designs designs_of(const std::vector<Term>& terms) {
  Designs designs;
  for (const Term& term : terms) designs.push_back(term.rows.design);
  return designs;
}

}  // namespace

Lockstep::Lockstep(const FoldProblem& given, bool by_score)
    : problem(given),
      stack(designs_of(given.terms)),
      scores(given.sketch.score_count()),
      watched(stack.count()),
      by_score_(by_score) {
  require(stack.count() > 0 && given.coefficients.rows() == stack.rows() &&
              given.priorities.rows() == stack.count() &&
              given.priorities.cols() * scores == given.coefficients.cols(),
          "the coefficients or priorities have the wrong shape");
  std::iota(watched.begin(), watched.end(), 0);
  jump(given.coefficients);
  renew_grams();
}

void Lockstep::jump(Matrix to) {
  coefficients = std::move(to);
  slopes = problem.rows.slopes(coefficients, watched);
  require(slopes.z.rows() == stack.rows() && slopes.z.cols() == coefficients.cols() &&
              slopes.mass.size() == coefficients.cols() && slopes.train_risk.size() == folds() &&
              slopes.test_risk.size() == folds(),
          "the slopes have the wrong shape");
  problem.sketch.set_states(problem.rows.states());
}

void Lockstep::renew_grams() {
  if (problem.constant_curvature && !grams_.empty()) return;
  grams_.clear();
  for (Banded& gram : problem.rows.grams(coefficients, by_score_))
    grams_.push_back(std::make_shared<Banded>(std::move(gram)));
  require(length(grams_) == stack.count() * (by_score_ ? scores : 1),
          "each term needs a Gram matrix");
  gram_mass_ = slopes.mass.tail(scores);
  if (!by_score_) gram_mass_.setConstant(gram_mass_.mean());
}

double Lockstep::gram_scale(Index column) const {
  const double scale = slopes.mass[column] / gram_mass_[column % scores];
  return scale > 1e-12 && scale < infinity ? scale : 1e-12;
}

std::vector<Matrix> Lockstep::curvatures(const Matrix& directions,
                                         const FoldRows::Active& active) const {
  // A Gram matrix at another curvature can overstate a direction's own by about this much.
  constexpr double trust_in_gram = 0.6;
  std::vector<Matrix> all = problem.sketch.curvatures(coefficients, directions, active);
  parallel_for(folds(), problem.sketch_is_whole ? 1 : 10.0 * stack.rows(), [&](Index f) {
    Matrix& matrix = all[f];
    matrix *= slopes.mass.segment(f * scores, scores).sum();
    // A sketch can miss the rows of a rare level, so the diagonal comes from all rows.
    for (Index a = 0; a < matrix.rows() && !problem.sketch_is_whole; ++a) {
      const Index j = active[f][a];
      double own = 0;
      for (Index k = f * scores; k < (f + 1) * scores; ++k)
        own += gram_scale(k) *
               gram(j, k % scores)->quadratic_form(stack.part(directions, j).col(k).data());
      if (!problem.constant_curvature) own = std::max(trust_in_gram * own, matrix(a, a));
      const double shrink = own < matrix(a, a) ? std::sqrt(std::max(own, 0.0) / matrix(a, a)) : 1;
      matrix.row(a) *= shrink;
      matrix.col(a) *= shrink;
      matrix(a, a) = own;
    }
  });
  return all;
}

Vector Lockstep::advance(Matrix change, double allowance, const Penalty& penalty) {
  constexpr int attempts = 8;
  constexpr double cut = 0.3;
  const Vector before = slopes.train_risk;
  const Matrix from = std::move(coefficients);
  Vector shares = Vector::Ones(before.size());
  // Scores are kept by adding changes, so they would never recover from one that is not finite.
  for (Index f = 0; f < before.size(); ++f) {
    if (std::isfinite(fold_of(change, f).sum())) continue;
    fold_of(change, f).setZero();
    shares[f] = 0;
  }
  for (int attempt = 0;; ++attempt) {
    jump(from + change);
    bool settled = true;
    for (Index f = 0; f < folds() && attempt < attempts; ++f) {
      const double s = shares[f];
      const double added =
          penalty.linear.size() ? s * (penalty.linear[f] + s * penalty.quadratic[f]) : 0;
      if (slopes.train_risk[f] + added <= before[f] + allowance * std::abs(before[f]) || s == 0)
        continue;
      shares[f] *= attempt + 1 < attempts ? cut : 0;
      fold_of(change, f) *= cut;
      if (shares[f] == 0) fold_of(change, f).setZero();
      settled = false;
    }
    if (settled) return shares;
  }
}

Vector bounded_lengths(const Matrix& curvature, Vector pull, const Vector& least,
                       const Vector& most) {
  Vector lengths = Vector::Zero(pull.size());
  double total_gain = 0;
  for (int sweep = 0; sweep < 40; ++sweep) {
    double gain = 0;
    for (Index a = 0; a < pull.size(); ++a) {
      const double own = curvature(a, a);
      if (!(own > 0)) continue;
      const double change = std::clamp(lengths[a] + pull[a] / own, least[a], most[a]) - lengths[a];
      lengths[a] += change;
      pull -= change * curvature.col(a);
      gain += change * change * own;
    }
    total_gain += gain;
    if (gain <= 1e-6 * total_gain) break;
  }
  return lengths;
}

}  // namespace cwboost
