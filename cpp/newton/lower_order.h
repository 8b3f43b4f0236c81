#pragma once

#include "common/banded.h"

namespace cwboost {

/// The sum of products of one axis fewer that is nearest to each column of `values`, in the norm of
/// `gram`. The values are on two or three axes of these sizes, whose functions each sum to one in
/// every row. The result stacks the part without the last axis, and so on to that without the
/// first.
Matrix lower_order_part(const Banded& gram, const std::vector<Index>& sizes, const Matrix& values);

}  // namespace cwboost
