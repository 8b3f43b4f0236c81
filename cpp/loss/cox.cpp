#include <algorithm>
#include <cmath>
#include <numeric>

#include "common/simd.h"
#include "loss/losses.h"

namespace cwboost::losses {
namespace {

/// The negative partial log-likelihood, with Breslow's rule for tied times.
class Cox : public Loss {
 public:
  Traits traits() const override { return {.additive = false, .intercept = false}; }
  Vector start(const Vector&) const override { return Vector::Zero(1); }

  double evaluate(const Evaluation& request) const override {
    const Eigen::Map<const Vector> scores(request.scores, request.rows);
    const Hazards hazards = hazards_at(scores);
    for (Index i = 0; request.descent && i < request.rows; ++i) {
      const double expected = hazards.exposure[i] * hazards.cumulative[period_[i]];
      request.descent[i] = events_[i] - expected;
      if (request.curvature) request.curvature[i] = expected;
    }
    if (!request.risk) return 0;
    return deaths_.dot(hazards.at_risk.tail(deaths_.size()).array().log().matrix()) -
           events_.dot(hazards.relative);
  }

  Matrix baseline(const Vector& scores) const {
    const Hazards hazards = hazards_at(scores);
    Matrix table(deaths_.size(), 2);
    table << Eigen::Map<const Vector>(times_.data(), length(times_)),
        (hazards.cumulative.array().log() - hazards.shift.array()).tail(deaths_.size()).matrix();
    return table;
  }

 protected:
  std::unique_ptr<Loss> copy() const override { return std::make_unique<Cox>(*this); }

  void prepare() override {
    const Matrix& y = *targets().y;
    require(y.cols() == 2 && y.allFinite(), "the Cox loss needs a time and an event for each row");
    events_ = y.col(1).cwiseProduct(targets().all_weights());
    times_.clear();
    for (Index i = 0; i < y.rows(); ++i) {
      if (events_[i] > 0) times_.push_back(y(i, 0));
    }
    std::ranges::sort(times_);
    times_.erase(std::unique(times_.begin(), times_.end()), times_.end());
    period_.resize(y.rows());
    deaths_.setZero(length(times_));
    for (Index i = 0; i < y.rows(); ++i) {
      period_[i] = std::ranges::upper_bound(times_, y(i, 0)) - times_.begin();
      if (events_[i] > 0) deaths_[period_[i] - 1] += events_[i];
    }
  }

 private:
  /// Period j follows the j-th event time. Against overflow, each is scaled by its `shift`.
  struct Hazards {
    Vector shift;       // by period: the highest score at risk
    Vector relative;    // by row: f − shift
    Vector exposure;    // by row: w·exp(f − shift)
    Vector at_risk;     // by period: the sum of that over the rows at risk
    Vector cumulative;  // by period: the hazard so far, times exp(shift)
  };

  Hazards hazards_at(const Eigen::Ref<const Vector>& scores) const {
    const Index count = deaths_.size(), rows = scores.size();
    const Vector zeros = Vector::Zero(count + 1);
    Hazards h{Vector::Constant(count + 1, -infinity), scores, targets().all_weights(), zeros,
              zeros};
    for (Index i = 0; i < rows; ++i) {
      if (h.exposure[i] > 0) h.shift[period_[i]] = std::max(h.shift[period_[i]], scores[i]);
    }
    for (Index j = count; j > 0; --j) h.shift[j - 1] = std::max(h.shift[j - 1], h.shift[j]);
    for (Index i = 0; i < rows; ++i) h.relative[i] = std::min(scores[i] - h.shift[period_[i]], 0.0);
    vectorised([rows, f = h.relative.data(), out = h.exposure.data()] {
#pragma omp simd
      for (Index i = 0; i < rows; ++i) out[i] *= inline_exp(f[i]);
    });
    const auto rescale = [&](Index j) {
      return h.shift[j] == h.shift[j - 1] ? 1 : std::exp(h.shift[j] - h.shift[j - 1]);
    };
    for (Index i = 0; i < rows; ++i) h.at_risk[period_[i]] += h.exposure[i];
    for (Index j = count; j > 1; --j) h.at_risk[j - 1] += rescale(j) * h.at_risk[j];
    for (Index j = 1; j <= count; ++j) {
      h.cumulative[j] = rescale(j) * h.cumulative[j - 1] + deaths_[j - 1] / h.at_risk[j];
    }
    return h;
  }

  std::vector<double> times_;  // the distinct event times
  std::vector<Index> period_;  // how many of them each row lives to see
  Vector events_;              // weighted, by row
  Vector deaths_;              // weighted, by event time
};

}  // namespace

LossPtr cox() { return std::make_shared<Cox>(); }

Matrix baseline_hazard(const Targets& targets, const Vector& scores) {
  require(scores.size() == targets.rows() && scores.size() > 0,
          "there must be one score for each row");
  return static_cast<const Cox&>(*Cox().bind(targets)).baseline(scores);
}

}  // namespace cwboost::losses
