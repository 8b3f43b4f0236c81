#pragma once

#include <algorithm>
#include <type_traits>

#include "common/simd.h"
#include "loss/loss.h"

namespace cwboost {

struct Point {
  double loss;
  double descent;  ///< the negative gradient
  double curvature;
};

/// Σ term(i), for a term that may also store. The terms pass through a buffer, as GCC leaves a
/// loop that both sums and stores scalar on AVX2.
template <class Term>
double vector_sum(Index count, const Term& term) {
  return vectorised([count, term] {
    constexpr Index chunk = 256, width = 16;
    double terms[chunk + width];
    Lanes<4> sums[width / 4] = {};
    for (Index first = 0; first < count; first += chunk) {
      const Index size = std::min(chunk, count - first);
#pragma omp simd
      for (Index j = 0; j < size; ++j) terms[j] = term(first + j);
      std::fill_n(terms + size, width, 0);
      for (Index j = 0; j < size; j += width) {
        for (Index k = 0; k < width / 4; ++k) sums[k] += load<Lanes<4>>(terms + j + 4 * k);
      }
    }
    return total((sums[0] + sums[1]) + (sums[2] + sums[3]));
  });
}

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
      return vector_sum(request.rows, [=](Index i) {
        const auto [loss, slope, bend] = kernel(y[i], scores[i]);
        if constexpr (with_descent) descent[i] = weight_of(i) * slope;
        if constexpr (with_curvature) curvature[i] = weight_of(i) * bend;
        return with_risk ? weight_of(i) * loss : 0;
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
