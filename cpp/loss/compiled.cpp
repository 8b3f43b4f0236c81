#include <cmath>

#include "loss/losses.h"

namespace cwboost::losses {
namespace {

/// Not a PointwiseLoss: the compiler cannot drop the calls that a request does not need.
class Compiled : public Loss {
 public:
  Compiled(ScalarFunction loss, ScalarFunction gradient, ScalarFunction hessian)
      : loss_(loss), gradient_(gradient), hessian_(hessian) {}

  double evaluate(const Evaluation& request) const override {
    double risk = 0;
    for (Index i = 0; i < request.rows; ++i) {
      const double y = (*targets().y)(request.begin + i, 0), f = request.scores[i];
      const double weight = targets().weight(request.begin + i);
      const auto weighted = [&](ScalarFunction of) { return weight > 0 ? weight * of(y, f) : 0; };
      if (request.risk) risk += weighted(loss_);
      if (request.curvature)
        request.curvature[i] = hessian_ ? std::abs(weighted(hessian_)) : weight;
      if (!request.descent) continue;
      request.descent[i] = -weighted(gradient_);
      // Without the risk this is a trial step, which may overflow.
      require(!request.risk || !std::isnan(request.descent[i]),
              "the compiled gradient function returned NaN");
    }
    return risk;
  }

 protected:
  std::unique_ptr<Loss> copy() const override { return std::make_unique<Compiled>(*this); }

 private:
  ScalarFunction loss_, gradient_, hessian_;
};

}  // namespace

LossPtr compiled(ScalarFunction loss, ScalarFunction gradient, ScalarFunction hessian) {
  return std::make_shared<Compiled>(loss, gradient, hessian);
}

}  // namespace cwboost::losses
