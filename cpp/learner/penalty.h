#pragma once

#include "basis/axis.h"
#include "common/banded.h"

namespace cwboost {

/// D'D for differences of the given order, circular on a cyclic axis. Order 0 is the ridge.
/// The coefficient of NaN is not penalised.
Banded difference_penalty(const Axis& axis, int order);

/// First differences that are cheap where many rows lie between two knots, so that the effect
/// can jump at a common value such as zero.
Banded density_penalty(const Axis& axis);

/// outer ⊗ I + I ⊗ inner
Banded tensor_penalty(const Banded& outer, const Banded& inner);

/// The λ at which the smoother has `df` degrees of freedom, within a relative `tolerance`,
/// or has nearly as many as the data allow.
double lambda_for_df(const Banded& gram, const Banded& penalty, double df, double tolerance);

}  // namespace cwboost
