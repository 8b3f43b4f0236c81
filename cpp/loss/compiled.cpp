#include "loss/losses.h"
#include "loss/pointwise.h"

namespace cwboost::losses {
namespace {

class Compiled : public PointwiseLoss<Compiled> {
 public:
  Compiled(ScalarFunction loss, ScalarFunction gradient) : loss_(loss), gradient_(gradient) {}

  auto kernel() const {
    return [loss = loss_, gradient = gradient_](double y, double f) {
      return Point{loss(y, f), -gradient(y, f), 1};
    };
  }

 private:
  ScalarFunction loss_, gradient_;
};

}  // namespace

LossPtr compiled(ScalarFunction loss, ScalarFunction gradient) {
  return std::make_shared<Compiled>(loss, gradient);
}

}  // namespace cwboost::losses
