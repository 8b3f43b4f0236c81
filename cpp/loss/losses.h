#pragma once

#include <optional>

#include "loss/loss.h"

/// The built-in losses. docs/losses.md gives their formulas.
namespace cwboost::losses {

using LossPtr = std::shared_ptr<Loss>;

/// One score for each column of targets.
LossPtr quadratic();
LossPtr log_quadratic();
LossPtr poisson();
LossPtr binomial();
LossPtr tweedie(double power);
LossPtr gamma();
LossPtr negative_binomial();
/// The pinball loss, with a score for each level. With `smooth`, the gradient ramps over a width
/// that narrows.
LossPtr quantile(Vector levels, bool smooth);
LossPtr absolute(bool smooth);
/// Without `delta`, the median absolute residual.
LossPtr huber(std::optional<double> delta);
LossPtr expectile(double level);
/// Targets are class numbers.
LossPtr multinomial(Index classes);
/// Targets are the grades' numbers. The baseline is the column of thresholds.
LossPtr ordinal(Index grades);

enum class Ties { breslow, efron };
/// Targets are (time, event[, entry[, stratum]]). The baseline has rows of (event time, log
/// cumulative hazard at score 0[, stratum]).
LossPtr cox(Ties ties);

enum class AftFamily { weibull, lognormal, loglogistic };
/// Targets are (time, event[, entry]).
LossPtr aft(AftFamily family);

enum class Family {
  normal,
  student,
  gamma,
  hurdle_gamma,
  beta,
  negative_binomial,
  zero_inflated_poisson
};
/// One parameter of a distribution. Targets are y, and then the other parameters' scores.
LossPtr parameter(Family family, Index position);

/// Targets are curves. Scores are coefficients of `basis`, orthonormal under `quadrature`.
LossPtr functional(Matrix basis, Vector quadrature);

using ScalarFunction = double (*)(double y, double f);
/// A user's compiled loss and its derivatives; the second may be null.
LossPtr compiled(ScalarFunction loss, ScalarFunction gradient, ScalarFunction hessian);

}  // namespace cwboost::losses
