#pragma once

#include <optional>

#include "basis/axis.h"
#include "common/banded.h"

// A curve is a broken line or an ordered factor. Its first functions lie at rising positions, and
// any others stand for codes.
namespace cwboost {

/// First differences among the `ordered` functions, and a ridge on the others. With `by_density`,
/// steps are cheap where many rows are tied, so that the effect can jump at such a value.
Banded step_penalty(const Axis& axis, Index ordered, bool by_density);

/// The positions with any long tail drawn in like a logarithm, or nothing if there is none.
std::optional<Vector> drawn_in(const Vector& at);

/// The coefficients of the constant and of a line, with any long tail drawn in. Codes lie at its
/// mean.
Matrix straight_line(const Axis& axis, const Vector& at);

}  // namespace cwboost
