#include <cmath>
#include <unsupported/Eigen/SpecialFunctions>

#include "loss/losses.h"
#include "loss/pointwise.h"

namespace cwboost::losses {
namespace {

class Quadratic : public PointwiseLoss<Quadratic> {
 public:
  Traits traits() const override {
    return {.scores = targets().y ? targets().y->cols() : 1,
            .quadratic = true,
            .exact_curvature = true};
  }

  auto kernel() const {
    return [](double y, double f) { return Point{0.5 * (y - f) * (y - f), y - f, 1}; };
  }

  Vector start(const Vector& offset) const override {
    Matrix rest = *targets().y;
    if (offset.size()) rest.colwise() -= offset;
    const Vector first = rest.row(0), weights = targets().all_weights();
    return first + (rest.rowwise() - first.transpose()).transpose() * weights / weights.sum();
  }
};

class Poisson : public PointwiseLoss<Poisson> {
 public:
  Traits traits() const override { return {.exact_curvature = true}; }

  auto kernel() const {
    return [](double y, double f) {
      const double mean = inline_exp(f);
      return Point{mean - y * f, y - mean, mean};
    };
  }
  double constant() const override { return log_factorials_; }

 protected:
  double guess() const override { return std::log(std::max(mean_target(), 1e-300)); }

  void prepare() override {
    log_factorials_ = 0;
    for (Index i = 0; i < targets().rows(); ++i) {
      const double y = (*targets().y)(i, 0);
      if (y != 0 && y != 1) log_factorials_ += targets().weight(i) * Eigen::numext::lgamma(y + 1);
    }
  }

 private:
  double log_factorials_ = 0;
};

/// Σ log(1 + x) with one logarithm, for at most a thousand x in [0, 1].
double sum_of_log1p(const double* x, Index count) {
  return vectorised([=] {
    Lanes<4> even = 1 - Lanes<4>{}, odd = even;
    Index i = 0;
    for (; i + 8 <= count; i += 8) {
      even *= 1 + load<Lanes<4>>(x + i);
      odd *= 1 + load<Lanes<4>>(x + i + 4);
    }
    even *= odd;
    double product = even[0] * even[1] * even[2] * even[3];
    for (; i < count; ++i) product *= 1 + x[i];
    return inline_log(product);
  });
}

class Binomial : public Loss {
 public:
  Traits traits() const override { return {.exact_curvature = true}; }

  // In three short loops: in a single one, a row's exp, quotient and log wait for each other.
  double evaluate(const Evaluation& request) const override {
    constexpr Index chunk = 256;
    const double* weights = targets().weight_data();
    static const std::vector<double> ones(chunk, 1);
    alignas(64) double odds[chunk], unwanted[chunk];
    double risk = 0;
    for (Index first = 0; first < request.rows; first += chunk) {
      const Index begin = request.begin + first, rows = std::min(chunk, request.rows - first);
      const double *y = targets().y->data() + begin, *f = request.scores + first;
      const double* w = weights ? weights + begin : ones.data();
      double* descent = request.descent ? request.descent + first : unwanted;
      double* curvature = request.curvature ? request.curvature + first : nullptr;
      vectorised([=, &odds] {
#pragma omp simd
        for (Index i = 0; i < rows; ++i) odds[i] = inline_exp(-std::abs(f[i]));
      });
      const auto sum = [&](auto with_curvature) {
        return vector_sum(rows, [=, &odds](Index i) {
          const double likelier = 1 / (1 + odds[i]), rarer = odds[i] * likelier;
          const double weight = w[i], score = f[i], miss = y[i] - (score > 0 ? 1 : 0);
          descent[i] = weight * (miss + (score > 0 ? rarer : -rarer));
          if constexpr (with_curvature) curvature[i] = weight * likelier * rarer;
          return -weight * score * miss;
        });
      };
      risk += request.curvature ? sum(std::true_type{}) : sum(std::false_type{});
      if (!request.risk) continue;
      risk += weights ? vector_sum(rows, [&](Index i) { return w[i] * inline_log(1 + odds[i]); })
                      : sum_of_log1p(odds, rows);
    }
    return risk;
  }

 protected:
  std::unique_ptr<Loss> copy() const override { return std::make_unique<Binomial>(*this); }

  double guess() const override {
    const double rate = std::clamp(mean_target(), 1e-12, 1 - 1e-12);
    return std::log(rate / (1 - rate));
  }

  // The guess is exact, and stays finite in a fold that has one class only.
  Vector start(const Vector& offset) const override {
    const bool mixed = mean_target() > 1e-12 && mean_target() < 1 - 1e-12;
    return offset.size() && mixed ? Loss::start(offset) : Vector::Constant(1, guess());
  }
};

/// Half the unit deviance, for 1 < power < 2.
class Tweedie : public PointwiseLoss<Tweedie> {
 public:
  explicit Tweedie(double power) : power_(power) {}
  Traits traits() const override { return {.exact_curvature = true}; }

  auto kernel() const {
    return [a = 1 - power_, b = 2 - power_](double y, double f) {
      const double observed = y * inline_exp(a * f), expected = inline_exp(b * f);
      return Point{expected * (1 / b) - observed * (1 / a), observed - expected,
                   b * expected - a * observed};
    };
  }
  double constant() const override { return saturated_; }

 protected:
  double guess() const override { return std::log(std::max(mean_target(), 1e-300)); }

  void prepare() override {
    const Vector powers = targets().y->col(0).array().pow(2 - power_);
    saturated_ = powers.dot(targets().all_weights()) / ((1 - power_) * (2 - power_));
  }

 private:
  double power_;
  double saturated_ = 0;
};

}  // namespace

LossPtr quadratic() { return std::make_shared<Quadratic>(); }
LossPtr poisson() { return std::make_shared<Poisson>(); }
LossPtr binomial() { return std::make_shared<Binomial>(); }
LossPtr tweedie(double power) { return std::make_shared<Tweedie>(power); }

}  // namespace cwboost::losses
