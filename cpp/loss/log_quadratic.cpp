#include <cmath>

#include "loss/losses.h"
#include "loss/pointwise.h"

namespace cwboost::losses {
namespace {

/// ½(y − eᶠ)², with Gauss and Newton's curvature.
class LogQuadratic : public PointwiseLoss<LogQuadratic> {
 public:
  auto kernel() const {
    return [](double y, double f) {
      const double mean = inline_exp(f > 300 ? 300 : f);
      return Point{0.5 * (y - mean) * (y - mean), (y - mean) * mean, mean * mean};
    };
  }

 protected:
  double guess() const override { return std::log(std::max(mean_target(), 1e-300)); }
};

}  // namespace

LossPtr log_quadratic() { return std::make_shared<LogQuadratic>(); }

}  // namespace cwboost::losses
