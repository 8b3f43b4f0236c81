#pragma once

#include <algorithm>
#include <cmath>

namespace cwboost {

struct Sample {
  double x;
  double value;
};

/// A root of `function` between samples of opposite sign, by Chandrupatla's method.
/// It stops once |value| ≤ tolerance or the bracket is exhausted. Values may be infinite.
template <class Function>
double find_root(const Function& function, Sample a, Sample b, double tolerance) {
  double share = std::isfinite(a.value - b.value) ? a.value / (a.value - b.value) : 0.5;
  for (int attempt = 0; attempt < 200; ++attempt) {
    const Sample& best = std::abs(a.value) < std::abs(b.value) ? a : b;
    if (std::abs(best.value) <= tolerance || std::abs(a.x - b.x) <= 1e-14 * std::abs(best.x)) break;
    const double x = a.x + std::clamp(share, 1e-9, 1 - 1e-9) * (b.x - a.x);
    const Sample fresh{x, function(x)};
    const bool same_side = (fresh.value > 0) == (a.value > 0);
    const Sample c = same_side ? a : b;
    if (!same_side) b = a;
    a = fresh;
    const double xi = (a.x - b.x) / (c.x - b.x), phi = (a.value - b.value) / (c.value - b.value);
    const bool smooth = phi * phi < xi && (1 - phi) * (1 - phi) < 1 - xi;
    share = !smooth ? 0.5
                    : a.value / (b.value - a.value) * c.value / (b.value - c.value) +
                          (c.x - a.x) / (b.x - a.x) * a.value / (c.value - a.value) * b.value /
                              (c.value - b.value);
  }
  return std::abs(a.value) < std::abs(b.value) ? a.x : b.x;
}

/// The root of a decreasing function, sought in growing strides from `from`.
/// If there is none within [lowest, highest], the nearer end.
template <class Function>
double solve_decreasing(const Function& function, Sample from, double stride, double lowest,
                        double highest, double tolerance) {
  const double sign = from.value > 0 ? 1 : -1;
  for (; std::abs(from.value) > tolerance; stride *= 2) {
    const double x = std::clamp(from.x + sign * stride, lowest, highest);
    if (x == from.x) break;
    const Sample next{x, function(x)};
    if (sign * next.value < 0) return find_root(function, from, next, tolerance);
    from = next;
  }
  return from.x;
}

}  // namespace cwboost
