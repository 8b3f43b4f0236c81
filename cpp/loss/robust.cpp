// Losses of the residual y − f that are not quadratic.
#include <cmath>

#include "loss/losses.h"
#include "loss/pointwise.h"

namespace cwboost::losses {
namespace {

constexpr double tiny = std::numeric_limits<double>::min();

Vector residuals_of(const Targets& targets, const Vector& scores) {
  return scores.size() ? Vector(targets.y->col(0) - scores) : Vector(targets.y->col(0));
}

/// The mean size of residuals. It stays positive when most are zero, as their median does not,
/// and outliers count only up to a cap that the targets set.
class Spread {
 public:
  void prepare(const Targets& targets) {
    const Vector weights = targets.all_weights();
    cap_ = infinity;
    if (weights.sum() == 0) return;
    const auto y = targets.y->col(0);
    const Vector sizes = (y.array() - weighted_quantile(y, targets.weights, 0.5)).abs();
    const Vector untied = (sizes.array() > 0).select(weights, 0);
    if (untied.sum() > 0) cap_ = 3 * weighted_quantile(sizes, untied, 0.5);
  }

  double of(const Targets& targets, const Eigen::Ref<const Vector>& scores) const {
    const auto sizes = (targets.y->col(0) - scores).cwiseAbs().cwiseMin(cap_);
    return targets.weights.size() ? sizes.dot(targets.weights) / targets.weights.sum()
                                  : sizes.mean();
  }

 private:
  double cap_ = infinity;
};

/// The state is the width of the gradient's ramp. With a step in its place, rows tied at the fit
/// can block every direction for ever. The risk is always the exact pinball loss.
class Quantile : public PointwiseLoss<Quantile> {
 public:
  /// `at_zero` times the level is the slope at a zero residual, before scaling.
  Quantile(Vector levels, double scale, double at_zero, bool smooth)
      : levels_(std::move(levels)), scale_(scale), at_zero_(at_zero), smooth_(smooth) {}
  Traits traits() const override {
    return {.scores = levels_.size(), .scaled_gradient = false, .adaptive = smooth_};
  }

  auto kernel(Index score) const {
    const double width = std::max(state, tiny), level = levels_[score];
    return [level, scale = scale_, width, at_zero = at_zero_ * level](double y, double f) {
      const double residual = y - f;
      double slope = residual * (1 / width) + at_zero;
      slope = slope > level ? level : slope;
      slope = slope < level - 1 ? level - 1 : slope;
      // The curvature is slope / residual, whose parabola lies above the smoothed loss.
      const double side = residual > 0 ? level : 1 - level, size = std::abs(residual);
      const double distance = size > side * width ? size : side * width;
      return Point{scale * side * size, scale * slope, scale * side / distance};
    };
  }

  Vector start(const Vector& offset) const override {
    const Vector residuals = residuals_of(targets(), offset);
    return levels_.unaryExpr(
        [&](double level) { return weighted_quantile(residuals, targets().weights, level); });
  }

  void adapt(const Matrix& scores, double progress) override {
    Index central;
    (levels_.array() - 0.5).abs().minCoeff(&central);
    state = spread_.of(targets(), scores.col(central)) / (1 + progress);
  }

 protected:
  void prepare() override { spread_.prepare(targets()); }

 private:
  Vector levels_;
  double scale_, at_zero_;
  bool smooth_;
  Spread spread_;
};

/// The state is δ.
class Huber : public PointwiseLoss<Huber> {
 public:
  explicit Huber(std::optional<double> delta) : adaptive_(!delta) { state = delta.value_or(0); }
  Traits traits() const override { return {.scaled_gradient = false, .adaptive = adaptive_}; }

  auto kernel() const {
    return [delta = std::max(state, tiny)](double y, double f) {
      const double residual = y - f;
      double clipped = residual > delta ? delta : residual;
      clipped = clipped < -delta ? -delta : clipped;
      const double distance = std::abs(residual) > delta ? std::abs(residual) : delta;
      return Point{clipped * (residual - 0.5 * clipped), clipped, delta / distance};
    };
  }

  Vector start(const Vector& offset) const override {
    if (!adaptive_) return Loss::start(offset);
    return Vector::Constant(
        1, weighted_quantile(residuals_of(targets(), offset), targets().weights, 0.5));
  }

  void adapt(const Matrix& scores, double) override {
    const Vector sizes = residuals_of(targets(), scores).cwiseAbs();
    // When most rows are fitted exactly the median is zero, which would end all learning.
    state = std::max(weighted_quantile(sizes, targets().weights, 0.5),
                     0.05 * spread_.of(targets(), scores.col(0)));
  }

 protected:
  double guess() const override {
    return weighted_quantile(targets().y->col(0), targets().weights, 0.5);
  }

  void prepare() override { spread_.prepare(targets()); }

 private:
  bool adaptive_;
  Spread spread_;
};

class Expectile : public PointwiseLoss<Expectile> {
 public:
  explicit Expectile(double level) : level_(level) {}
  Traits traits() const override { return {.exact_curvature = true}; }

  auto kernel() const {
    return [level = level_](double y, double f) {
      const double residual = y - f, weight = residual > 0 ? level : 1 - level;
      return Point{weight * residual * residual, 2 * weight * residual, 2 * weight};
    };
  }

 protected:
  double guess() const override { return mean_target(); }

 private:
  double level_;
};

}  // namespace

LossPtr absolute(bool smooth) {
  return std::make_shared<Quantile>(Vector::Constant(1, 0.5), 2, 0, smooth);
}
LossPtr quantile(Vector levels, bool smooth) {
  require(levels.size() > 0 && levels.minCoeff() > 0 && levels.maxCoeff() < 1,
          "a quantile must lie between 0 and 1");
  // Unsmoothed, a tie counts as a positive residual, as in mboost.
  return std::make_shared<Quantile>(std::move(levels), 1, smooth ? 0 : 1, smooth);
}
LossPtr huber(std::optional<double> delta) { return std::make_shared<Huber>(delta); }
LossPtr expectile(double level) { return std::make_shared<Expectile>(level); }

}  // namespace cwboost::losses
