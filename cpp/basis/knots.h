#pragma once

#include <optional>
#include <span>

#include "basis/axis.h"

namespace cwboost {

enum class KnotRule {
  automatic,  ///< uniform, unless a twentieth of the range holds over a third of the values
  uniform,
  given,     ///< the shape's own breaks
  quantile,  ///< quantiles of the distinct values
  observed,  ///< every distinct value if there are few, else those that split rows and values
             ///< evenly
};

/// Completes `wanted`, which gives the kind and its options, from a feature's training values.
/// A spline gets at most `inner_knots` knots between its ends, which `wanted.breaks` may fix.
AxisShape fit_shape(AxisShape wanted, KnotRule rule, Index inner_knots,
                    std::span<const double> values, const Vector& weights);

/// The sorted distinct values other than NaN, unless there are more than `most`.
std::optional<std::vector<double>> few_distinct(const Column& column, Index most);

}  // namespace cwboost
