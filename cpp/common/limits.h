#pragma once

#include "common/types.h"

/// Requests beyond these are refused before anything is allocated. docs/limits.md lists them.
namespace cwboost::limits {

inline constexpr int degree = 10;
inline constexpr Index knots = 2000;
inline constexpr Index dense_columns = 4000;
inline constexpr Index coefficients = 2'000'000;
/// Entries of one learner's banded matrix, or of one tensor product's map.
inline constexpr Index matrix_entries = 50'000'000;
inline constexpr Index iterations = 10'000'000;

}  // namespace cwboost::limits
