#pragma once

#include <algorithm>

#include "loss/pointwise.h"

namespace cwboost {

/// A loss of one score that adds over rows and reads several target columns. `Family::kernel()`
/// returns a function (row, f) → Point.
template <class Family>
class RowwiseLoss : public Loss {
 public:
  double evaluate(const Evaluation& request) const override {
    constexpr Index chunk = 256;
    const auto kernel = static_cast<const Family&>(*this).kernel();
    const double* weights = targets().weight_data();
    double risk = 0, ones[chunk], unwanted[2][chunk];
    std::ranges::fill(ones, 1);
    for (Index first = 0; first < request.rows; first += chunk) {
      const Index begin = request.begin + first, rows = std::min(chunk, request.rows - first);
      const double *f = request.scores + first, *w = weights ? weights + begin : ones;
      double* descent = request.descent ? request.descent + first : unwanted[0];
      double* curvature = request.curvature ? request.curvature + first : unwanted[1];
      risk += vector_sum(rows, [=](Index i) {
        const auto [loss, slope, bend] = kernel(begin + i, f[i]);
        const double weight = w[i];
        descent[i] = weight > 0 ? weight * slope : 0;
        curvature[i] = weight > 0 ? weight * bend : 0;
        return weight > 0 ? weight * loss : 0;
      });
    }
    return risk;
  }

 protected:
  std::unique_ptr<Loss> copy() const override {
    return std::make_unique<Family>(static_cast<const Family&>(*this));
  }
};

}  // namespace cwboost
