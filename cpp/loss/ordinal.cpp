#include <Eigen/Cholesky>
#include <cmath>

#include "loss/losses.h"
#include "loss/pointwise.h"
#include "loss/special.h"

namespace cwboost::losses {
namespace {

/// Proportional odds: P(grade ≤ k) = expit(θₖ − f), at the thresholds that suit the scores best.
/// A row of grade k loses softplus(f − θₖ) + softplus(θₖ₋₁ − f) − log(1 − exp(θₖ₋₁ − θₖ)).
class Ordinal : public Loss {
 public:
  explicit Ordinal(Index grades) : grades_(grades) {}
  Traits traits() const override { return {.additive = false, .intercept = false}; }
  Vector start(const Vector&) const override { return Vector::Zero(1); }

  double evaluate(const Evaluation& request) const override {
    const Vector scores = Eigen::Map<const Vector>(request.scores, request.rows)(order_);
    const Profile best = profile(scores);
    const auto scatter = [&](double* to, const Vector& sorted) {
      if (to) Eigen::Map<Vector>(to, request.rows).setZero()(order_) = sorted;
    };
    scatter(request.descent, best.row_descent);
    scatter(request.curvature, best.row_curvature);
    return best.risk;
  }

  /// A grade that no row has gets no probability.
  Matrix baseline(const Vector& scores) const override {
    constexpr double far = 1e9;
    const Vector found = profile(scores(order_)).thresholds;
    Vector all = Vector::Constant(grades_ - 1, -far);
    for (Index k = 0; k < length(present_); ++k) {
      all.tail(grades_ - 1 - present_[k]).fill(k < found.size() ? found[k] : far);
    }
    return all;
  }

 protected:
  std::unique_ptr<Loss> copy() const override { return std::make_unique<Ordinal>(*this); }

  void prepare() override {
    const auto y = targets().y->col(0).array();
    require((y >= 0).all() && (y < grades_).all(), "a grade's number is out of range");
    std::vector<std::vector<Index>> rows(grades_);
    for (Index i = 0; i < y.size(); ++i) {
      if (targets().weight(i) > 0) rows[static_cast<Index>(y[i])].push_back(i);
    }
    std::vector<Index> order;
    present_.clear();
    begins_ = {0};
    for (Index grade = 0; grade < grades_; ++grade) {
      if (rows[grade].empty()) continue;
      order.insert(order.end(), rows[grade].begin(), rows[grade].end());
      present_.push_back(grade);
      begins_.push_back(length(order));
    }
    order_ = Eigen::Map<RowIndices>(order.data(), length(order));
    weights_ = targets().all_weights()(order_);
  }

 private:
  struct Profile {
    Vector thresholds;
    double risk;
    Vector descent;  // in the thresholds
    Matrix hessian;
    Vector row_descent, row_curvature;
  };

  double weight_of(Index first, Index end) const {
    return weights_.segment(begins_[first], begins_[end] - begins_[first]).sum();
  }

  /// Adds softplus(side · (f − θ)) for the rows of one grade and one of its two thresholds.
  void add_side(const Vector& scores, Index grade, Index threshold, double side, Profile& p) const {
    const Index begin = begins_[grade], rows = begins_[grade + 1] - begin;
    Vector slopes(rows), bends(rows);
    p.risk += vector_sum(
        rows, [side, cut = p.thresholds[threshold], f = scores.data() + begin,
               w = weights_.data() + begin, slope = slopes.data(), bend = bends.data()](Index i) {
          const auto [softplus, share, rest] = logistic(side * (f[i] - cut));
          slope[i] = w[i] * side * share;
          bend[i] = w[i] * share * rest;
          return w[i] * softplus;
        });
    p.row_descent.segment(begin, rows) -= slopes;
    p.row_curvature.segment(begin, rows) += bends;
    p.descent[threshold] += slopes.sum();
    p.hessian(threshold, threshold) += bends.sum();
  }

  Profile at(const Vector& scores, const Vector& thresholds) const {
    const Index count = thresholds.size();
    const Vector zeros = Vector::Zero(scores.size());
    Profile p{thresholds, 0, Vector::Zero(count), Matrix::Zero(count, count), zeros, zeros};
    for (Index k = 0; k < count; ++k) {
      add_side(scores, k, k, 1, p);
      add_side(scores, k + 1, k, -1, p);
      if (k == 0) continue;
      const double gap = thresholds[k] - thresholds[k - 1], weight = weight_of(k, k + 1);
      const double push = 1 / std::expm1(gap);
      p.risk += gap > 0 ? -weight * std::log(-std::expm1(-gap)) : infinity;
      p.descent.segment<2>(k - 1) += weight * push * Eigen::Vector2d(-1, 1);
      p.hessian.block<2, 2>(k - 1, k - 1) +=
          weight * push * (1 + push) * Eigen::Matrix2d{{1, -1}, {-1, 1}};
    }
    return p;
  }

  /// Newton's method on a convex function, from the thresholds of the grades' shares.
  Profile profile(const Vector& scores) const {
    constexpr double longest_step = 10, converged = 1e-9, rounding = 1e-12;
    const Index grades = length(present_);
    if (grades < 2) return at(scores, Vector());
    Vector thresholds = Vector::Constant(grades - 1, scores.dot(weights_) / weights_.sum());
    for (Index k = 1; k < grades; ++k) {
      thresholds[k - 1] += std::log(weight_of(0, k) / weight_of(k, grades));
    }
    Profile best = at(scores, thresholds);
    for (int round = 0; round < 200; ++round) {
      best.hessian.diagonal().array() += rounding * weights_.sum();
      Vector step = best.hessian.llt().solve(best.descent);
      const double size = step.lpNorm<Eigen::Infinity>();
      if (!(size > converged && std::isfinite(size))) break;
      step *= std::min(1.0, longest_step / size);
      Profile next = at(scores, best.thresholds + step);
      while (!(next.risk <= best.risk * (1 + rounding))) {
        if ((step /= 2).lpNorm<Eigen::Infinity>() < converged) return best;
        next = at(scores, best.thresholds + step);
      }
      best = std::move(next);
    }
    return best;
  }

  Index grades_;
  RowIndices order_;                     // the rows of positive weight, by grade
  Vector weights_;                       // in that order
  std::vector<Index> present_, begins_;  // the grades that have rows, and where those begin
};

}  // namespace

LossPtr ordinal(Index grades) {
  require(grades >= 2, "there must be two grades or more");
  return std::make_shared<Ordinal>(grades);
}

}  // namespace cwboost::losses
