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

double weighted_mean(const Targets& targets, const Vector& values) {
  return targets.weights.size() ? values.dot(targets.weights) / targets.weights.sum()
                                : values.mean();
}

/// The state is the width of the gradient's ramp. With a step in its place, rows tied at the fit
/// can block every direction for ever. The risk is always the exact pinball loss.
class Quantile : public PointwiseLoss<Quantile> {
 public:
  Quantile(double level, double scale, bool smooth)
      : level_(level), scale_(scale), smooth_(smooth) {}
  Traits traits() const override { return {.scaled_gradient = false, .adaptive = smooth_}; }

  auto kernel() const {
    const double width = std::max(state, tiny);
    return [level = level_, scale = scale_, width, at_zero = smooth_ ? 0.0 : level_](double y,
                                                                                     double f) {
      const double residual = y - f;
      // Zero at a zero residual: a perfect fit must have nothing left to learn.
      double slope = residual * (1 / width) + at_zero;
      slope = slope > level ? level : slope;
      slope = slope < level - 1 ? level - 1 : slope;
      const double distance = std::abs(residual) > width ? std::abs(residual) : width;
      return Point{scale * residual * (residual > 0 ? level : level - 1), scale * slope,
                   scale * (residual > 0 ? level : 1 - level) / distance};
    };
  }

  Vector start(const Vector& offset) const override {
    return Vector::Constant(
        1, weighted_quantile(residuals_of(targets(), offset), targets().weights, level_));
  }

  void adapt(const Matrix& scores, double progress) override {
    const double spread = weighted_mean(targets(), residuals_of(targets(), scores).cwiseAbs());
    state = spread / (1 + progress);
  }

 private:
  double level_, scale_;
  bool smooth_;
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
                     0.05 * weighted_mean(targets(), sizes.cwiseMin(weighted_quantile(
                                                         sizes, targets().weights, 0.99))));
  }

 protected:
  double guess() const override {
    return weighted_quantile(targets().y->col(0), targets().weights, 0.5);
  }

 private:
  bool adaptive_;
};

class Expectile : public PointwiseLoss<Expectile> {
 public:
  explicit Expectile(double level) : level_(level) {}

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

LossPtr quantile(double level, double scale, bool smooth) {
  require(level > 0 && level < 1, "a quantile must lie between 0 and 1");
  return std::make_shared<Quantile>(level, scale, smooth);
}
LossPtr huber(std::optional<double> delta) { return std::make_shared<Huber>(delta); }
LossPtr expectile(double level) { return std::make_shared<Expectile>(level); }

}  // namespace cwboost::losses
