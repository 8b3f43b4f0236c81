#include "learner/system.h"

#include <Eigen/QR>

#include "learner/penalty.h"

namespace cwboost {
namespace {

constexpr Index most_dense_columns = 2;

GramPtr restricted(const Banded& matrix, const Matrix& dense, const auto& span) {
  return std::make_shared<Banded>(Banded::from_dense(span.transpose() * matrix.times(dense)));
}

}  // namespace

NormalEquations::NormalEquations(const LearnerSpec& spec, const GramPtr& whole)
    : gram(whole), penalty(spec.penalty), monotone(spec.monotone), ordered(spec.ordered) {
  if (spec.span.size()) {
    require(spec.span.rows() == whole->size(), "a design needs a row for each level");
    if (spec.span.cols() <= most_dense_columns) {
      dense_span = spec.span;
      gram = restricted(*whole, dense_span, dense_span);
    } else {
      sparse_span = spec.span.sparseView();
      gram = restricted(*whole, spec.span, sparse_span);
    }
  }
  if (spec.pooled) {  // beside an intercept, that is a plain ridge
    Banded ridge(whole->size(), 0);
    ridge.band.setOnes();
    penalty = std::make_shared<Banded>(std::move(ridge));
  }
  require(!penalty || penalty->size() == gram->size(),
          "a penalty must have one row for each coefficient");
  if (!spec.orthogonal_to.size()) return;
  require(spec.orthogonal_to.rows() == whole->size() && !mapped(),
          "a constraint has the wrong size");
  const Eigen::ColPivHouseholderQR<Matrix> constraints(whole->times(spec.orthogonal_to));
  require(constraints.rank() < whole->size(), "centring leaves a spline no freedom: add knots");
  dense_span = Matrix(constraints.householderQ()).rightCols(whole->size() - constraints.rank());
  gram = restricted(*whole, dense_span, dense_span);
  // A two-valued feature is all line, and what remains of it is rounding error.
  if (gram->trace() < 1e-11 * whole->trace()) gram = std::make_shared<Banded>(gram->size(), 0);
  if (penalty) penalty = restricted(*penalty, dense_span, dense_span);
}

double NormalEquations::stated_lambda(const LearnerSpec& spec) const {
  return penalty && spec.df ? DfSearch(*gram, *penalty).find(*spec.df, 1e-11).lambda : spec.lambda;
}

Matrix NormalEquations::reduce(const MatrixView& z) const {
  if (dense_span.size()) {
    return dense_span.cols() > most_dense_columns ? Matrix(dense_span.transpose() * z)
                                                  : Matrix(dense_span.transpose().lazyProduct(z));
  }
  return sparse_span.size() ? Matrix(sparse_span.transpose() * z) : Matrix(z);
}

Matrix NormalEquations::expand(Matrix gamma) const {
  if (dense_span.size()) return dense_span * gamma;
  return sparse_span.size() ? Matrix(sparse_span * gamma) : gamma;
}

PenalisedSystem::PenalisedSystem(std::shared_ptr<const NormalEquations> equations, double lambda)
    : PenalisedSystem(equations, lambda,
                      equations->penalty ? equations->gram->plus(lambda, *equations->penalty)
                                         : *equations->gram) {}

PenalisedSystem::PenalisedSystem(std::shared_ptr<const NormalEquations> equations, double lambda,
                                 const Banded& penalised)
    : equations_(std::move(equations)), lambda_(lambda), solver_(penalised) {
  if (equations_->monotone)
    constrained_.emplace(penalised, equations_->monotone, equations_->ordered);
}

Matrix PenalisedSystem::fit(const MatrixView& z, const MatrixView& current) const {
  Matrix gamma = equations_->reduce(z);
  if (!constrained_) {
    solver_.solve(gamma);
    return equations_->expand(std::move(gamma));
  }
  for (Index k = 0; k < z.cols(); ++k) {
    const Vector from = current.size() ? Vector(current.col(k)) : Vector::Zero(z.rows());
    gamma.col(k) = constrained_->solve(z.col(k), from);
  }
  return gamma;
}

Vector PenalisedSystem::forms(const MatrixView& z) const {
  return equations_->mapped() ? solver_.inverse_forms(equations_->reduce(z))
                              : solver_.inverse_forms(z);
}

double PenalisedSystem::hat_trace() const {
  if (!equations_->penalty) return static_cast<double>(solver_.rank());
  return hat_traces(*equations_->gram, *equations_->penalty, lambda_).hat;
}

}  // namespace cwboost
