#pragma once

#include <optional>

#include "loss/loss.h"

/// The built-in losses. docs/losses.md gives their formulas.
namespace cwboost::losses {

using LossPtr = std::shared_ptr<Loss>;

/// One score for each column of targets.
LossPtr quadratic();
LossPtr poisson();
LossPtr binomial();
LossPtr tweedie(double power);
LossPtr gamma();
LossPtr negative_binomial();
/// The pinball loss. With `smooth`, the gradient ramps over a width that narrows.
LossPtr quantile(double level, bool smooth);
LossPtr absolute(bool smooth);
/// Without `delta`, the median absolute residual.
LossPtr huber(std::optional<double> delta);
LossPtr expectile(double level);
/// Targets are class numbers.
LossPtr multinomial(Index classes);
/// Targets are (time, event).
LossPtr cox();
/// Targets are curves. Scores are coefficients of `basis`, orthonormal under `quadrature`.
LossPtr functional(Matrix basis, Vector quadrature);

using ScalarFunction = double (*)(double y, double f);
/// A user's compiled loss and its derivatives; the second may be null.
LossPtr compiled(ScalarFunction loss, ScalarFunction gradient, ScalarFunction hessian);

/// Breslow's estimate: rows of (event time, log cumulative hazard at score 0).
Matrix baseline_hazard(const Targets& targets, const Vector& scores);

}  // namespace cwboost::losses
