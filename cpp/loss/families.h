#pragma once

#include <array>

#include "loss/pointwise.h"
#include "loss/special.h"

/// Distributions. `at<K>(y, f)` gives the negative log-likelihood at the parameters' scores f, the
/// descent in score K, and that score's expected information or a stand-in. `ranges` holds the
/// scores beyond which a likelihood is flat, or loses its digits.
namespace cwboost::families {

using Scores = std::array<double, 3>;

struct Range {
  double low, high;
};
inline constexpr Range any_location{-infinity, infinity}, any_log{-300, 300}, any_logit{-14, 14};

/// Location, log scale.
struct Normal {
  static constexpr std::array ranges{any_location, any_log};

  template <int K>
  static Point at(double y, Scores f) {
    const double precision = inline_exp(-f[1]), z = (y - f[0]) * precision;
    const double loss = 0.5 * z * z + f[1] + log_root_two_pi;
    if constexpr (K == 0) return {loss, z * precision, precision * precision};
    // The mean of observed and expected curvature: neither alone is safe far from the fit.
    return {loss, z * z - 1, z * z + 1};
  }
};

/// Location, log scale, log degrees of freedom.
struct Student {
  static constexpr std::array ranges{any_location, any_log, Range{0.1, 5.3}};

  template <int K>
  static Point at(double y, Scores f) {
    constexpr double log_root_pi = 0.5723649429247001;
    const double precision = inline_exp(-f[1]), z = (y - f[0]) * precision, df = inline_exp(f[2]);
    const double tail = inline_log(1 + z * z / df), weight = (df + 1) / (df + z * z);
    const LogGamma half = log_gamma(df / 2), next = log_gamma((df + 1) / 2);
    const double loss =
        half.value - next.value + f[2] / 2 + log_root_pi + f[1] + (df + 1) / 2 * tail;
    if constexpr (K == 0) {
      return {loss, weight * z * precision, (df + 1) / (df + 3) * precision * precision};
    }
    if constexpr (K == 1) return {loss, weight * z * z - 1, 2 * df / (df + 3)};
    return {
        loss, (df * (next.digamma - half.digamma - tail) + weight * z * z - 1) / 2,
        df * df * (half.trigamma - next.trigamma) / 4 - df * (df + 5) / (2 * (df + 1) * (df + 3))};
  }
};

/// Log mean, log coefficient of variation.
struct Gamma {
  static constexpr std::array ranges{any_log, Range{-9, 5}};

  template <int K>
  static Point at(double y, Scores f) {
    const double shape = inline_exp(-2 * f[1]), log_y = inline_log(y);
    const double ratio = y * inline_exp(-f[0]), exponent = log_y - f[0] - ratio - 2 * f[1];
    const LogGamma g = log_gamma(shape);
    const double loss = g.value - shape * exponent + log_y;
    if constexpr (K == 0) return {loss, shape * (ratio - 1), shape * (ratio + 1) / 2};
    const double descent = -2 * shape * (exponent + 1 - g.digamma);
    return {loss, descent, 4 * shape * (shape * g.trigamma - 1) + (descent > 0 ? descent : 0)};
  }
};

/// The Gamma's scores, and the log odds of a zero.
struct HurdleGamma {
  static constexpr std::array ranges{Gamma::ranges[0], Gamma::ranges[1], any_logit};

  template <int K>
  static Point at(double y, Scores f) {
    const auto [softplus, zero, rest] = logistic(f[2]);
    const Point amount = Gamma::at<K>(y > 0 ? y : 1, f);
    const double loss = softplus + (y > 0 ? amount.loss : -f[2]);
    if constexpr (K == 2) return {loss, y > 0 ? -zero : rest, zero * rest};
    return {loss, y > 0 ? amount.descent : 0, y > 0 ? amount.curvature : 0};
  }
};

/// Logit mean, log precision.
struct Beta {
  static constexpr std::array ranges{Range{-30, 30}, Range{-5, 18}};

  template <int K>
  static Point at(double y, Scores f) {
    const Logistic mean = logistic(f[0]);
    const double precision = inline_exp(f[1]), a = mean.share * precision,
                 b = mean.rest * precision;
    const LogGamma of_a = log_gamma(a), of_b = log_gamma(b), of_sum = log_gamma(precision);
    const double log_y = inline_log(y), log_rest = inline_log(1 - y);
    const double loss =
        of_a.value + of_b.value - of_sum.value - (a - 1) * log_y - (b - 1) * log_rest;
    const double in_a = log_y - of_a.digamma, in_b = log_rest - of_b.digamma;
    if constexpr (K == 0) {
      const double slope = a * mean.rest;
      return {loss, slope * (in_a - in_b), slope * slope * (of_a.trigamma + of_b.trigamma)};
    }
    return {
        loss, a * in_a + b * in_b + precision * of_sum.digamma,
        a * a * of_a.trigamma + b * b * of_b.trigamma - precision * precision * of_sum.trigamma};
  }
};

/// Log mean, log α, with variance μ + αμ².
struct NegativeBinomial {
  static constexpr std::array ranges{Range{-40, 60}, Range{-14, 10}};

  template <int K>
  static Point at(double y, Scores f) {
    const double mean = inline_exp(f[0]), size = inline_exp(-f[1]);
    const auto [log_inflation, excess, poisson] = logistic(f[0] + f[1]);
    const LogGamma of_size = log_gamma(size), of_sum = log_gamma(y + size);
    const double loss = of_size.value - of_sum.value + log_gamma(y + 1).value +
                        (size + y) * log_inflation - y * (f[0] + f[1]);
    if constexpr (K == 0) return {loss, (y - mean) * poisson, mean * poisson};
    return {loss, (y - mean) * poisson + size * (log_inflation + of_size.digamma - of_sum.digamma),
            excess * excess / (2 + 2 * poisson * std::sqrt(poisson) / size)};
  }
};

/// Log rate, and the log odds of a zero that is not the Poisson's.
struct ZeroInflatedPoisson {
  static constexpr std::array ranges{Range{-40, 60}, any_logit};

  template <int K>
  static Point at(double y, Scores f) {
    const double rate = inline_exp(f[0]);
    const Logistic prior = logistic(f[1]), given_zero = logistic(f[1] + rate);
    const double of_zero = logistic(-f[1] - rate).softplus + f[1];  // log(odds + exp(−rate))
    const double loss =
        prior.softplus + (y > 0 ? rate - y * f[0] + log_gamma(y + 1).value : -of_zero);
    if constexpr (K == 0) {
      return {loss, y > 0 ? y - rate : -rate * given_zero.rest,
              rate * (prior.rest - rate * prior.share * given_zero.rest)};
    }
    return {loss, (y > 0 ? 0 : given_zero.share) - prior.share,
            prior.share * (given_zero.share - prior.share)};
  }
};

}  // namespace cwboost::families
