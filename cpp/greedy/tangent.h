#pragma once

#include "common/simd.h"
#include "greedy/candidates.h"
#include "greedy/choice.h"

namespace cwboost {

/// A linear learner's gain is a convex quadratic in the gradient u, with curvature at most 1.
/// So its tangent at u₀ bounds it from below, and that plus ‖u − u₀‖² from above. These bounds stay
/// tight for many steps, and cost far less than a projection while the rows fit in cache.
class Tangent {
 public:
  static constexpr Index most_rows = 2048;

  /// On √gain.
  struct Bounds {
    double low, high;
    double distance;  ///< from u₀
  };

  /// `slope` is half the gain's derivative in z.
  void reset(const Design& design, const Matrix& slope, double gain, const Matrix& descent) {
    direction_.setZero(descent.rows(), descent.cols());
    design.accumulate(slope, 0, direction_);
    origin_ = descent;
    gain_ = gain;
  }

  /// Null `inverse_weights` mean ones.
  Bounds at(const Matrix& descent, const double* inverse_weights) const {
    double along = 0, apart = 0;
    vectorised([&, rows = descent.rows()] {
      for (Index k = 0; k < descent.cols(); ++k) {
        const double *u = &descent(0, k), *origin = &origin_(0, k), *direction = &direction_(0, k);
        const auto add = [&]<class Pack>(Index i, Pack& along_sum, Pack& apart_sum) {
          const Pack change = load<Pack>(u + i) - load<Pack>(origin + i);
          along_sum += load<Pack>(direction + i) * change;
          apart_sum +=
              change * (inverse_weights ? change * load<Pack>(inverse_weights + i) : change);
        };
        Lanes<4> sums[4] = {};
        Index i = 0;
        for (; i + 8 <= rows; i += 8) {
          add(i, sums[0], sums[1]);
          add(i + 4, sums[2], sums[3]);
        }
        along += total(sums[0] + sums[2]);
        apart += total(sums[1] + sums[3]);
        for (; i < rows; ++i) add(i, along, apart);
      }
    });
    const double tangent = gain_ + 2 * along, rounding = 1e-9 * (gain_ + apart);
    if (!std::isfinite(tangent + apart)) return {0, infinity, infinity};
    return {root_of(tangent), root_of(tangent + apart + rounding), std::sqrt(apart)};
  }

 private:
  Matrix direction_, origin_;
  double gain_ = 0;
};

}  // namespace cwboost
