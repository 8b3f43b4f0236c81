#pragma once

#include "basis/axis.h"

namespace cwboost {

/// The map from powers of the offset in each knot interval to B-splines.
/// After the intervals come the cells of codes, the cell of NaN and the cells left and right of the
/// range. Splines whose maps are equal share one, which then stays in the processor's cache.
std::shared_ptr<const Sparse> bspline_map(const AxisShape& shape, Index width);

/// The spline coefficients of the function f(x) = x, rescaled to run from 0 to 1 over the range.
Vector line_coefficients(const AxisShape& shape);

}  // namespace cwboost
