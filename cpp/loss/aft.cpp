// Accelerated failure times: log T = f + σz, where z has one of three distributions.
#include <cmath>
#include <numbers>

#include "loss/losses.h"
#include "loss/rowwise.h"
#include "loss/special.h"

namespace cwboost::losses {
namespace {

// Each gives minus the log of the density, or if there was no event of the survival function,
// with the first two derivatives in z.

struct ExtremeValue {
  static Point at(double z, double event) {
    const double hazard = inline_exp(z > 600 ? 600 : z);
    return {hazard - event * z, hazard - event, hazard};
  }
};

struct LogisticError {
  static Point at(double z, double event) {
    const auto [softplus, share, rest] = logistic(z);
    return {(1 + event) * softplus - event * z, share - event * rest, (1 + event) * share * rest};
  }
};

struct NormalError {
  static Point at(double z, double event) {
    const double log_density = -0.5 * z * z - log_root_two_pi;
    if (event > 0) return {-log_density, z, 1};
    if (z > 25) {  // erfc is about to underflow, so take the continued fraction of the hazard
      const double excess = 1 / (z + 2 / (z + 3 / (z + 4 / (z + 5 / z))));
      return {std::log(z + excess) - log_density, z + excess, (z + excess) * excess};
    }
    const double survival = 0.5 * std::erfc(z / std::numbers::sqrt2);
    const double hazard = inline_exp(log_density) / survival;
    return {-inline_log(survival), hazard, hazard * (hazard - z)};
  }
};

/// The state is σ.
template <class Error>
class Aft : public RowwiseLoss<Aft<Error>> {
 public:
  using Loss::state, Loss::targets;

  Aft() { state = 1; }
  Loss::Traits traits() const override { return {.adaptive = true, .likelihood_state = true}; }

  auto kernel() const {
    return [rate = 1 / state, time = log_time_.data(), entry = log_entry_.data(),
            late = late_.data(), event = targets().y->col(1).data()](Index i, double f) {
      const Point out = Error::at((time[i] - f) * rate, event[i]);
      const Point in = late[i] > 0 ? Error::at((entry[i] - f) * rate, 0) : Point{0, 0, 0};
      // Late entry can bend a row's loss the wrong way.
      const double bend = out.curvature - in.curvature, least = 0.1 * out.curvature;
      return Point{out.loss - in.loss, (out.descent - in.descent) * rate,
                   (bend > least ? bend : least) * rate * rate};
    };
  }

  double constant() const override { return events_ * std::log(state) + log_event_times_; }

  /// The constant and σ depend on each other, so they take turns.
  Vector start(const Vector& offset) const override {
    Aft trial = *this;
    Vector start = Vector::Constant(1, guess());
    if (events_ == 0) return start;
    if (offset.size()) start[0] -= offset.dot(targets().all_weights()) / targets().total_weight();
    for (int turn = 0; turn < 100; ++turn) {
      trial.adapt(starting_scores(targets().rows(), start, offset), 0);
      const double before = start[0];
      start = trial.Loss::start(offset);
      if (std::abs(start[0] - before) < 1e-7 * trial.state) break;
    }
    return start;
  }

  void adapt(const Matrix& scores, double) override {
    if (events_ == 0) return;
    const double* event = targets().y->col(1).data();
    state = most_likely(state, [&](double scale) {
      double sum = 0;
      for (Index i = 0; i < scores.rows(); ++i) {
        const double weight = targets().weight(i);
        if (weight == 0) continue;
        const double out = (log_time_[i] - scores(i, 0)) / scale;
        const double in = (log_entry_[i] - scores(i, 0)) / scale;
        sum += weight * out * Error::at(out, event[i]).descent;
        if (late_[i] > 0) sum -= weight * in * Error::at(in, 0).descent;
      }
      return sum / events_ - 1;
    });
  }

 protected:
  double guess() const override {
    return log_time_.dot(targets().all_weights()) / targets().total_weight();
  }

  void prepare() override {
    const Matrix& y = *targets().y;
    require(y.cols() >= 2 && (y.col(0).array() > 0).all(),
            "there must be positive times and events");
    const Vector entry = y.cols() > 2 ? Vector(y.col(2)) : Vector::Zero(y.rows());
    log_time_ = y.col(0).array().log();
    late_ = (entry.array() > 0).cast<double>();
    log_entry_ = (entry.array() > 0).select(entry, 1).array().log();
    const Vector events = y.col(1).cwiseProduct(targets().all_weights());
    events_ = events.sum();
    log_event_times_ = events.dot(log_time_);
  }

 private:
  Vector log_time_, log_entry_, late_;
  double events_ = 0, log_event_times_ = 0;
};

}  // namespace

LossPtr aft(AftFamily family) {
  if (family == AftFamily::weibull) return std::make_shared<Aft<ExtremeValue>>();
  if (family == AftFamily::lognormal) return std::make_shared<Aft<NormalError>>();
  return std::make_shared<Aft<LogisticError>>();
}

}  // namespace cwboost::losses
