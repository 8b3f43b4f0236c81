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
    return deaths_.dot(hazards.at_risk.array().log().matrix()) -
           events_.dot((scores.array() - hazards.shift).matrix());
  }

  Matrix baseline(const Vector& scores) const {
    const Hazards hazards = hazards_at(scores);
    Matrix table(deaths_.size(), 2);
    table << Eigen::Map<const Vector>(times_.data(), length(times_)),
        hazards.cumulative.tail(deaths_.size()) * std::exp(-hazards.shift);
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
  struct Hazards {
    double shift;       // taken from the scores against overflow
    Vector exposure;    // w·exp(f − shift) of each row
    Vector at_risk;     // its sum over the rows at risk at each event time
    Vector cumulative;  // the hazard after 0, 1, … event times
  };

  Hazards hazards_at(const Eigen::Ref<const Vector>& scores) const {
    const Index count = deaths_.size();
    Hazards hazards{scores.maxCoeff(), targets().all_weights(), {}, Vector::Zero(count + 1)};
    vectorised([rows = scores.size(), f = scores.data(), out = hazards.exposure.data(),
                shift = hazards.shift] {
#pragma omp simd
      for (Index i = 0; i < rows; ++i) out[i] *= inline_exp(f[i] - shift);
    });
    Vector leaving = Vector::Zero(count + 1);
    for (Index i = 0; i < scores.size(); ++i) leaving[period_[i]] += hazards.exposure[i];
    for (Index j = count - 1; j > 0; --j) leaving[j] += leaving[j + 1];
    hazards.at_risk = leaving.tail(count);
    for (Index j = 0; j < count; ++j) {
      hazards.cumulative[j + 1] = hazards.cumulative[j] + deaths_[j] / hazards.at_risk[j];
    }
    return hazards;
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
