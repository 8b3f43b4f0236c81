#pragma once

#include <cmath>

#include "common/root.h"
#include "common/simd.h"

/// Special functions that inline and vectorise, as those of libm and Eigen do not.
namespace cwboost {

inline constexpr double log_root_two_pi = 0.9189385332046728;

inline double inline_clamp(double x, double low, double high) {
  x = x < low ? low : x;
  return x > high ? high : x;
}

struct Logistic {
  double softplus;  ///< log(1 + eˣ)
  double share;     ///< expit(x)
  double rest;      ///< expit(−x)
};

inline Logistic logistic(double x) {
  const double odds = inline_exp(-std::abs(x)), likelier = 1 / (1 + odds), rarer = odds * likelier;
  return {inline_log(1 + odds) + (x > 0 ? x : 0), x > 0 ? likelier : rarer,
          x > 0 ? rarer : likelier};
}

/// log Γ and its first two derivatives.
struct LogGamma {
  double value, digamma, trigamma;
};

/// Stirling's series at x + 8, and the recurrence back. For 0 < x < 10³⁰, to about 10⁻¹².
inline LogGamma log_gamma(double x) {
  double product = 1, slope = 0, squares = 0;
#pragma GCC unroll 8
  for (int k = 0; k < 8; ++k) {
    const double inverse = 1 / (x + k);
    product *= x + k;
    slope += inverse;
    squares += inverse * inverse;
  }
  const double z = x + 8, log_z = inline_log(z), r = 1 / z, s = r * r;
  const double value = 1. / 12 - s * (1. / 360 - s * (1. / 1260 - s * (1. / 1680 - s / 1188)));
  const double first = 1. / 12 - s * (1. / 120 - s * (1. / 252 - s * (1. / 240 - s / 132)));
  const double second = 1. / 6 - s * (1. / 30 - s * (1. / 42 - s * (1. / 30 - s * 5 / 66)));
  return {(z - 0.5) * log_z - z + log_root_two_pi + r * value - inline_log(product),
          log_z - 0.5 * r - s * first - slope, r + 0.5 * s + r * s * second + squares};
}

/// The state at which the log-likelihood's `slope` in log(state) vanishes.
template <class Slope>
double most_likely(double state, const Slope& slope) {
  constexpr double lowest = -12, highest = 14;
  const auto slope_at = [&](double x) { return slope(std::exp(x)); };
  const double x = std::log(state);
  return std::exp(solve_decreasing(slope_at, {x, slope_at(x)}, 0.02, lowest, highest, 1e-11));
}

}  // namespace cwboost
