#include "learner/learner.h"

#include "common/simd.h"
#include "learner/pooled.h"
#include "learner/system.h"

namespace cwboost {
namespace {

/// Ranks a penalised system by its unpenalised squared error.
class PenalisedLearner : public Learner {
 public:
  explicit PenalisedLearner(PenalisedSystem system) : system_(std::move(system)) {}

  Fit fit(const MatrixView& z) const override {
    require(bounded() || z.cols() == 1, "a monotone learner needs a loss with one score");
    return {0, system_.fit(z)};
  }

  double gain(const MatrixView& z) const override {
    if (bounded()) return equations().mapped() ? free_gain(equations().reduce(z)) : free_gain(z);
    const Fit best = fit(z);
    return 2 * best.coefficients.col(0).dot(z.col(0)) - squared_norm(*equations().gram, best);
  }

  Matrix gain_slope(const MatrixView& z) const override {
    if (!bounded()) return {};
    Matrix gamma = equations().reduce(z);
    system_.solver().solve(gamma);
    Matrix again = equations().gram->times(gamma);
    system_.solver().solve(again);
    return equations().expand(2 * gamma - again);
  }

  bool bounded() const override { return !equations().monotone; }

 private:
  const NormalEquations& equations() const { return system_.equations(); }

  double free_gain(const MatrixView& z) const {
    thread_local std::vector<double> gamma;
    double gain = 0;
    for (Index k = 0; k < z.cols(); ++k) {
      const double* column = z.col(k).data();
      gamma.assign(column, column + z.rows());
      system_.solver().solve(gamma.data());
      gain +=
          2 * dot(gamma.data(), column, z.rows()) - equations().gram->quadratic_form(gamma.data());
    }
    return gain;
  }

  PenalisedSystem system_;
};

/// One unpenalised learner for each level of a factor, of which the best is fitted.
class LevelLearner : public Learner {
 public:
  explicit LevelLearner(const Banded& gram) {
    const Vector weight = gram.band.row(0);
    inverse_ = (weight.array() > 0).select(weight.cwiseInverse(), 0);
  }

  Fit fit(const MatrixView& z) const override {
    const Vector gains = z.rowwise().squaredNorm().cwiseProduct(inverse_);
    const double tied = gains.maxCoeff() * (1 - tie_tolerance);
    Index level = 0;
    while (gains[level] < tied) ++level;
    return {level, z.row(level) * inverse_[level]};
  }

  double gain(const MatrixView& z) const override {
    if (z.cols() == 1) return z.col(0).cwiseAbs2().cwiseProduct(inverse_).maxCoeff();
    return z.rowwise().squaredNorm().cwiseProduct(inverse_).maxCoeff();
  }

 private:
  Vector inverse_;
};

}  // namespace

std::unique_ptr<Learner> make_learner(const LearnerSpec& spec, const GramPtr& gram) {
  if (spec.by_level) return std::make_unique<LevelLearner>(*gram);
  if (spec.pooled) return pooled_learner(spec, *gram);
  const auto equations = std::make_shared<NormalEquations>(spec, gram);
  return std::make_unique<PenalisedLearner>(
      PenalisedSystem(equations, equations->stated_lambda(spec)));
}

double squared_norm(const Banded& gram, const Fit& fit) {
  const Matrix& beta = fit.coefficients;
  if (beta.rows() == 1) return gram.band(0, fit.first) * beta.squaredNorm();
  double sum = 0;
  for (Index k = 0; k < beta.cols(); ++k) sum += gram.quadratic_form(&beta(0, k));
  return sum;
}

}  // namespace cwboost
