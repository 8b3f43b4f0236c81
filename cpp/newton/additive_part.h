#pragma once

#include "common/banded.h"

namespace cwboost {

/// The sum of two main effects that is nearest to each column of `surfaces`, in the norm of `gram`.
/// The surfaces are on the product of two axes, whose functions each sum to one in every row.
/// The result has the outer axis's coefficients, then the `inner` ones.
Matrix additive_part(const Banded& gram, Index inner, const Matrix& surfaces);

}  // namespace cwboost
