#include <array>

#include "loss/losses.h"
#include "loss/pointwise.h"

namespace cwboost::losses {
namespace {

class Multinomial : public Loss {
 public:
  explicit Multinomial(Index classes) : classes_(classes) {}
  Traits traits() const override { return {.scores = classes_}; }

  double evaluate(const Evaluation& request) const override {
    double risk = 0;
    Matrix shares(chunk, classes_);
    for (Index first = 0; first < request.rows; first += chunk) {
      risk += vectorised([&] { return evaluate_chunk(request, first, shares); });
    }
    return risk;
  }

  /// An offset shifts all scores alike, and so changes nothing.
  Vector start(const Vector&) const override {
    Vector weights = Vector::Zero(classes_);
    for (Index i = 0; i < targets().rows(); ++i) {
      weights[static_cast<Index>((*targets().y)(i, 0))] += targets().weight(i);
    }
    const Vector logs = (weights / weights.sum()).array().max(1e-12).log();
    return logs.array() - logs.mean();
  }

 protected:
  std::unique_ptr<Loss> copy() const override { return std::make_unique<Multinomial>(*this); }

  void prepare() override {
    const auto y = targets().y->array();
    require((y >= 0).all() && (y < classes_).all(), "a class number is out of range");
  }

 private:
  static constexpr Index chunk = 128;

  double evaluate_chunk(const Evaluation& request, Index first, Matrix& shares) const {
    const Index rows = std::min(chunk, request.rows - first);
    const double* y = targets().y->data() + request.begin + first;
    const auto column = [&](auto* array, Index k) { return array + k * request.stride + first; };
    std::array<double, chunk> highest, total{}, weight;
    highest.fill(-infinity);
    for (Index i = 0; i < rows; ++i) weight[i] = targets().weight(request.begin + first + i);
    for (Index k = 0; k < classes_; ++k) {
      const double* f = column(request.scores, k);
      for (Index i = 0; i < rows; ++i) highest[i] = f[i] > highest[i] ? f[i] : highest[i];
    }
    for (Index k = 0; k < classes_; ++k) {
      const double* f = column(request.scores, k);
      double* share = &shares(0, k);
#pragma omp simd
      for (Index i = 0; i < rows; ++i) total[i] += share[i] = inline_exp(f[i] - highest[i]);
    }
    double risk = vector_sum(rows, [&](Index i) {
      const double sum = total[i];
      total[i] = 1 / sum;
      return weight[i] * (highest[i] + inline_log(sum));
    });
    for (Index i = 0; i < rows; ++i)
      risk -= weight[i] * column(request.scores, static_cast<Index>(y[i]))[i];
    // The Hessian's diagonal, enlarged to stand for the classes' competition as well.
    const double competition = classes_ / (classes_ - 1.0);
    for (Index k = 0; request.descent && k < classes_; ++k) {
      double *descent = column(request.descent, k), *share = &shares(0, k);
      const double label = k;
#pragma omp simd
      for (Index i = 0; i < rows; ++i) {
        share[i] *= total[i];
        descent[i] = weight[i] * ((y[i] == label ? 1 : 0) - share[i]);
      }
      if (!request.curvature) continue;
      double* curvature = column(request.curvature, k);
      for (Index i = 0; i < rows; ++i)
        curvature[i] = competition * weight[i] * share[i] * (1 - share[i]);
    }
    return risk;
  }

  Index classes_;
};

}  // namespace

LossPtr multinomial(Index classes) {
  require(classes >= 2, "there must be two classes or more");
  return std::make_shared<Multinomial>(classes);
}

}  // namespace cwboost::losses
