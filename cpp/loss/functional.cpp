#include "loss/losses.h"

namespace cwboost::losses {
namespace {

/// With an orthonormal basis, the integrated squared error is that of the curves' coefficients,
/// plus a remainder that no scores can reach.
class Functional : public Loss {
 public:
  Functional(Matrix basis, Vector quadrature)
      : basis_(std::move(basis)), quadrature_(std::move(quadrature)) {}
  Traits traits() const override {
    return {.scores = basis_.cols(), .quadratic = true, .exact_curvature = true};
  }

  double evaluate(const Evaluation& request) const override {
    return of_coefficients_->evaluate(request) +
           remainders_.segment(request.begin, request.rows).sum();
  }

  Vector start(const Vector& offset) const override {
    require(offset.size() == 0, "LossFunctional takes no offset: subtract it from the curves");
    return of_coefficients_->start(offset);
  }

 protected:
  std::unique_ptr<Loss> copy() const override { return std::make_unique<Functional>(*this); }

  void prepare() override {
    const Matrix& curves = *targets().y;
    require(curves.cols() == basis_.rows(), "a curve needs a value at each point of the grid");
    const auto coefficients =
        std::make_shared<Matrix>(curves * Matrix(quadrature_.asDiagonal() * basis_));
    const Matrix rest = curves - *coefficients * basis_.transpose();
    remainders_ = 0.5 * (rest.cwiseAbs2() * quadrature_).cwiseProduct(targets().all_weights());
    of_coefficients_ = quadratic()->bind({coefficients, targets().weights});
  }

 private:
  Matrix basis_;
  Vector quadrature_, remainders_;
  std::shared_ptr<const Loss> of_coefficients_;
};

}  // namespace

LossPtr functional(Matrix basis, Vector quadrature) {
  require(basis.size() > 0 && basis.rows() == quadrature.size(),
          "a basis needs a row for each point of the grid");
  return std::make_shared<Functional>(std::move(basis), std::move(quadrature));
}

}  // namespace cwboost::losses
