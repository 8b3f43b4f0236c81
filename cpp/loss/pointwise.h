#pragma once

#include <type_traits>

#include "common/simd.h"
#include "loss/loss.h"

namespace cwboost {

struct Point {
  double loss;
  double descent;  ///< the negative gradient
  double curvature;
};

/// A loss of one score that adds over rows. `Family::kernel()` returns a branch-free function
/// (y, f) → Point, which is vectorised here; what a request does not need is compiled away.
/// With several scores, `kernel` may take the score's number, and all may share one target column.
template <class Family>
class PointwiseLoss : public Loss {
 public:
  double evaluate(const Evaluation& request) const override {
    constexpr std::true_type yes;
    constexpr std::false_type no;
    if (request.curvature) return run(request, yes, yes, yes);
    if (!request.descent) return run(request, yes, no, no);
    return request.risk ? run(request, yes, yes, no) : run(request, no, yes, no);
  }

 protected:
  std::unique_ptr<Loss> copy() const override {
    return std::make_unique<Family>(static_cast<const Family&>(*this));
  }

 private:
  double run(const Evaluation& request, auto with_risk, auto with_descent,
             auto with_curvature) const {
    const auto& family = static_cast<const Family&>(*this);
    const Matrix& all_y = *targets().y;
    const double* weights = targets().weight_data();
    const auto column_risk = [&](Index k, auto weight_of) {
      const auto kernel = [&] {
        if constexpr (requires { family.kernel(k); }) {
          return family.kernel(k);
        } else {
          return family.kernel();
        }
      }();
      const double* y = all_y.col(all_y.cols() > 1 ? k : 0).data() + request.begin;
      const double* scores = request.scores + k * request.stride;
      double* descent = with_descent ? request.descent + k * request.stride : nullptr;
      double* curvature = with_curvature ? request.curvature + k * request.stride : nullptr;
      return vectorised([=, rows = request.rows] {
        double risk = 0;
#pragma omp simd reduction(+ : risk)
        for (Index i = 0; i < rows; ++i) {
          const auto [loss, slope, bend] = kernel(y[i], scores[i]);
          if constexpr (with_risk) risk += weight_of(i) * loss;
          if constexpr (with_descent) descent[i] = weight_of(i) * slope;
          if constexpr (with_curvature) curvature[i] = weight_of(i) * bend;
        }
        return risk;
      });
    };
    double risk = 0;
    for (Index k = 0; k < traits().scores; ++k) {
      risk += weights ? column_risk(k, [w = weights + request.begin](Index i) { return w[i]; })
                      : column_risk(k, [](Index) { return 1.0; });
    }
    return risk;
  }
};

}  // namespace cwboost
