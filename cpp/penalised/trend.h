#pragma once

#include <array>

#include "common/banded.h"

namespace cwboost {

/// A broken line as a random walk of its level and slope, from a free starting line.
///
/// At knot j the slope changes with the variance `bends[j]`, and on the way to the next knot the
/// level changes, beside what the slope gives, with the variance `steps[j]`. Both are in units of
/// the dispersion. Only bends make a cubic smoothing spline, and only steps a first-difference
/// penalty. A Kalman filter gives the likelihood and the fit in time linear in the knots, and stays
/// accurate where gaps differ by orders of magnitude or a variance is zero, as a penalty matrix
/// would not.
class Trend {
 public:
  struct Prior {
    Vector bends, steps;
  };
  static constexpr Index batch = 8;
  using Batch = std::array<double, batch>;

  /// For knots at rising `positions`, which are the first functions of `gram`.
  Trend(const Banded& gram, const Vector& positions);

  Index size() const { return gaps_.size(); }
  /// To the next knot, as a share of the range.
  const Vector& gaps() const { return gaps_; }
  /// Each knot's share of the curvature: G1.
  const Vector& mass() const { return mass_; }
  /// The positions less their mean, and that line's squared norm under G.
  const Vector& line() const { return line_; }
  double line_norm() const { return line_norm_; }

  /// b as independent observations, less the line that fits it best.
  Vector observations(const Vector& b) const;
  /// The log restricted likelihoods under `base` + sizes[c]·`shape`, up to a constant.
  Batch likelihoods(const Vector& y, double dispersion, const Prior& base, const Prior& shape,
                    const Batch& sizes) const;

  struct Fit {
    Vector values;  ///< the posterior mean, less the best line
    /// By knot, the scores of one more bend and one more step, and their variances.
    Prior scores, variances;
  };
  Fit fit(const Vector& y, const Prior& prior, bool with_variances) const;

 private:
  Vector times_gram(const Vector& values) const;
  Vector without_line(Vector values) const;

  // G = LDL', so observation j is f[j] + links[j]·f[j + 1], with the precision D[j].
  Vector links_, precisions_;
  Vector gaps_, mass_, line_, weighted_line_;
  double line_norm_;
};

}  // namespace cwboost
