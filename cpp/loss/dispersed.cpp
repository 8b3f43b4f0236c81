// Likelihoods whose state is a dispersion, refitted by maximum likelihood as boosting goes on.
#include <cmath>
#include <map>
#include <unsupported/Eigen/SpecialFunctions>

#include "loss/losses.h"
#include "loss/pointwise.h"
#include "loss/special.h"

namespace cwboost::losses {
namespace {

using Eigen::numext::digamma;
using Eigen::numext::lgamma;

/// The weighted mean of `term(y, f)`.
template <class Term>
double row_mean(const Targets& targets, const Matrix& scores, const Term& term) {
  const double *y = targets.y->data(), *f = scores.data();
  const Vector weights = targets.all_weights();
  if (weights.sum() == 0) return 0;
  const auto weighted = [=, w = weights.data()](Index i) { return w[i] * term(y[i], f[i]); };
  return vector_sum(scores.rows(), weighted) / weights.sum();
}

/// The state is the shape.
class Gamma : public PointwiseLoss<Gamma> {
 public:
  Gamma() { state = 1; }
  Traits traits() const override { return {.adaptive = true, .likelihood_state = true}; }

  auto kernel() const {
    return [shape = state](double y, double f) {
      const double ratio = y * inline_exp(-f);
      // The mean of observed and expected curvature: neither alone is safe far from the fit.
      return Point{shape * (ratio + f), shape * (ratio - 1), shape * 0.5 * (ratio + 1)};
    };
  }

  double constant() const override {
    return targets().total_weight() *
           (lgamma(state) - state * std::log(state) + (1 - state) * mean_log_target_);
  }

  void adapt(const Matrix& scores, double) override {
    const double spread =
        row_mean(targets(), scores, [](double y, double f) { return y * inline_exp(-f) + f; }) -
        mean_log_target_ - 1;
    state = most_likely(
        state, [&](double shape) { return shape * (std::log(shape) - digamma(shape) - spread); });
  }

 protected:
  double guess() const override { return std::log(mean_target()); }

  void prepare() override {
    mean_log_target_ =
        row_mean(targets(), *targets().y, [](double y, double) { return inline_log(y); });
  }

 private:
  double mean_log_target_ = 0;
};

/// The state is the size θ, with variance μ + μ²/θ.
class NegativeBinomial : public PointwiseLoss<NegativeBinomial> {
 public:
  NegativeBinomial() { state = 1; }
  Traits traits() const override { return {.adaptive = true, .likelihood_state = true}; }

  auto kernel() const {
    return [size = state](double y, double f) {
      const double mean = inline_exp(f), inflation = 1 + mean * (1 / size);
      return Point{(size + y) * inline_log(inflation) - y * f, (y - mean) / inflation,
                   mean / inflation};
    };
  }

  double constant() const override {
    double sum = 0;
    for (const auto& [y, weight] : counts_) {
      sum += weight * (lgamma(state) - lgamma(y + state) + lgamma(y + 1) + y * std::log(state));
    }
    return sum;
  }

  void adapt(const Matrix& scores, double) override {
    const Matrix means = scores.array().min(700.0).exp();
    state = most_likely(state, [&](double size) {
      double of_counts = 0;
      for (const auto& [y, weight] : counts_)
        of_counts += weight * (digamma(y + size) - digamma(size));
      const double of_means = row_mean(targets(), means, [size](double y, double mean) {
        return (mean - y) / (size + mean) - inline_log(1 + mean * (1 / size));
      });
      return size * (of_counts / targets().total_weight() + of_means);
    });
  }

 protected:
  double guess() const override { return std::log(std::max(mean_target(), 1e-300)); }

  void prepare() override {
    counts_.clear();
    for (Index i = 0; i < targets().rows(); ++i)
      counts_[(*targets().y)(i, 0)] += targets().weight(i);
  }

 private:
  std::map<double, double> counts_;  // the weight of each distinct target
};

}  // namespace

LossPtr gamma() { return std::make_shared<Gamma>(); }
LossPtr negative_binomial() { return std::make_shared<NegativeBinomial>(); }

}  // namespace cwboost::losses
