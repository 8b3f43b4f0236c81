#include <algorithm>
#include <cmath>

#include "common/simd.h"
#include "loss/losses.h"

namespace cwboost::losses {
namespace {

/// Calls `visit` on the nodes of a binary tree that together cover the leaves [first, end).
/// Sums over such nodes need no subtraction, which would lose the small risk sets' digits.
template <class Visit>
void cover(Index leaves, Index first, Index end, const Visit& visit) {
  for (first += leaves, end += leaves; first < end; first /= 2, end /= 2) {
    if (first % 2) visit(first++);
    if (end % 2) visit(--end);
  }
}

/// The negative partial log-likelihood. Each stratum has an opening period without deaths, and
/// then one period for each of its event times.
class Cox : public Loss {
 public:
  explicit Cox(Ties ties) : ties_(ties) {}
  Traits traits() const override { return {.additive = false, .intercept = false}; }
  Vector start(const Vector&) const override { return Vector::Zero(1); }

  double evaluate(const Evaluation& request) const override {
    const Hazards h = hazards_at(Eigen::Map<const Vector>(request.scores, request.rows));
    if (request.descent) {
      const Vector lived = late_entry_ ? hazard_since_entry(h) : Vector(h.cumulative(last_));
      for (Index i = 0; i < request.rows; ++i) {
        const double spared = events_[i] > 0 ? h.spared[last_[i]] : 0;
        const double expected = h.exposure[i] * (lived[i] - spared);
        request.descent[i] = events_[i] - expected;
        if (request.curvature) request.curvature[i] = expected;
      }
    }
    return request.risk ? log_risk_sets(h) - events_.dot(h.relative) : 0;
  }

  Matrix baseline(const Vector& scores) const override {
    const Hazards h = hazards_at(scores);
    Matrix table((deaths_.array() > 0).count(), 3);
    for (Index j = 0, row = 0; j < deaths_.size(); ++j) {
      const auto [stratum, time] = periods_[j];
      if (deaths_[j] > 0) table.row(row++) << time, std::log(h.cumulative[j]) - h.shift[j], stratum;
    }
    return table.leftCols(targets().y->cols() > stratum_column ? 3 : 2);
  }

 protected:
  std::unique_ptr<Loss> copy() const override { return std::make_unique<Cox>(*this); }

  void prepare() override {
    const Matrix& y = *targets().y;
    require(y.cols() >= 2 && y.allFinite(), "the Cox loss needs a time and an event for each row");
    const auto stratum = [&](Index i) {
      return y.cols() > stratum_column ? y(i, stratum_column) : 0;
    };
    events_ = y.col(1).cwiseProduct(targets().all_weights());
    periods_.clear();
    for (Index i = 0; i < y.rows(); ++i) {
      if (i == 0 || stratum(i) != stratum(i - 1)) periods_.emplace_back(stratum(i), -infinity);
      if (events_[i] > 0) periods_.emplace_back(stratum(i), y(i, 0));
    }
    std::ranges::sort(periods_);
    periods_.erase(std::unique(periods_.begin(), periods_.end()), periods_.end());
    const auto next_period = [&](Index i, double time) {
      return std::ranges::upper_bound(periods_, std::pair(stratum(i), time)) - periods_.begin();
    };
    last_.resize(y.rows());
    for (Index i = 0; i < y.rows(); ++i) last_[i] = next_period(i, y(i, 0)) - 1;
    count_deaths();
    late_entry_ = false;
    first_.resize(y.cols() > entry_column ? y.rows() : 0);
    for (Index i = 0; i < first_.size(); ++i) {
      first_[i] = next_period(i, y(i, entry_column));
      require(first_[i] <= last_[i] + (events_[i] == 0), "an entry must come before its time");
      late_entry_ |= deaths_[first_[i] - 1] > 0;
    }
  }

 private:
  static constexpr Index entry_column = 2, stratum_column = 3;
  /// Bounds the work that a huge weight causes under Efron's rule.
  static constexpr double most_copies = 4096;

  /// Against overflow, each period's figures are scaled by its `shift`.
  struct Hazards {
    Vector shift;       // by period: the highest score that may be at risk
    Vector relative;    // by row: f − shift
    Vector exposure;    // by row: w·exp(f − shift)
    Vector at_risk;     // by period: the sum of that over the rows at risk
    Vector dying;       // by period: and over those that die in it
    Vector hazard;      // by period, times exp(shift)
    Vector spared;      // by period: the part of the hazard that those who die do not live to see
    Vector cumulative;  // by period: the hazard so far, times exp(shift)
  };

  /// Efron's rule takes tied rows out of the risk set in steps. Whole weights are copies of rows.
  void count_deaths() {
    const bool copies = (events_.array() == events_.array().round()).all();
    deaths_.setZero(length(periods_));
    steps_.setZero(length(periods_));
    for (Index i = 0; i < events_.size(); ++i) {
      deaths_[last_[i]] += events_[i];
      steps_[last_[i]] += copies ? std::min(events_[i], most_copies) : events_[i] > 0;
    }
    if (ties_ == Ties::breslow) steps_ = steps_.cwiseMin(1);
  }

  double log_risk_sets(const Hazards& h) const {
    double sum = 0;
    for (Index j = 0; j < deaths_.size(); ++j) {
      for (double step = 0; step < steps_[j]; ++step) {
        sum += deaths_[j] / steps_[j] * inline_log(h.at_risk[j] - step / steps_[j] * h.dying[j]);
      }
    }
    return sum;
  }

  Vector shifts_at(const Eigen::Ref<const Vector>& scores) const {
    Vector shift = Vector::Constant(deaths_.size(), -infinity);
    for (Index i = 0; i < scores.size(); ++i) {
      if (targets().weight(i) > 0) shift[last_[i]] = std::max(shift[last_[i]], scores[i]);
    }
    for (Index j = shift.size() - 1; j > 0; --j) {
      if (deaths_[j] > 0) shift[j - 1] = std::max(shift[j - 1], shift[j]);
    }
    for (Index j = 1; late_entry_ && j < shift.size(); ++j) {
      if (deaths_[j] > 0) shift[j] = shift[j - 1];  // the tree needs one scale for a stratum
    }
    return shift;
  }

  Hazards hazards_at(const Eigen::Ref<const Vector>& scores) const {
    const Index count = deaths_.size(), rows = scores.size();
    const Vector zeros = Vector::Zero(count);
    Hazards h{
        shifts_at(scores), scores, targets().all_weights(), zeros, zeros, zeros, zeros, zeros};
    for (Index i = 0; i < rows; ++i) h.relative[i] = std::min(scores[i] - h.shift[last_[i]], 0.0);
    vectorised([rows, f = h.relative.data(), out = h.exposure.data()] {
#pragma omp simd
      for (Index i = 0; i < rows; ++i) out[i] *= inline_exp(f[i]);
    });
    const auto rescale = [&](Index j) {
      return h.shift[j] == h.shift[j - 1] ? 1 : std::exp(h.shift[j] - h.shift[j - 1]);
    };
    if (late_entry_) {
      h.at_risk = at_risk_since_entry(h);
    } else {
      for (Index i = 0; i < rows; ++i) h.at_risk[last_[i]] += h.exposure[i];
      for (Index j = count - 1; j > 0; --j) {
        if (deaths_[j] > 0) h.at_risk[j - 1] += rescale(j) * h.at_risk[j];
      }
    }
    for (Index i = 0; ties_ == Ties::efron && i < rows; ++i) {
      if (events_[i] > 0) h.dying[last_[i]] += h.exposure[i];
    }
    for (Index j = 1; j < count; ++j) {
      for (double step = 0; step < steps_[j]; ++step) {
        const double gone = step / steps_[j];
        const double hazard = deaths_[j] / (steps_[j] * (h.at_risk[j] - gone * h.dying[j]));
        h.hazard[j] += hazard;
        h.spared[j] += gone * hazard;
      }
      if (deaths_[j] > 0) h.cumulative[j] = rescale(j) * h.cumulative[j - 1] + h.hazard[j];
    }
    return h;
  }

  Vector at_risk_since_entry(const Hazards& h) const {
    const Index count = deaths_.size();
    Vector tree = Vector::Zero(2 * count);
    for (Index i = 0; i < last_.size(); ++i) {
      cover(count, first_[i], last_[i] + 1, [&](Index node) { tree[node] += h.exposure[i]; });
    }
    for (Index node = 2; node < 2 * count; ++node) tree[node] += tree[node / 2];
    return tree.tail(count);
  }

  Vector hazard_since_entry(const Hazards& h) const {
    const Index count = deaths_.size();
    Vector tree = h.hazard.replicate(2, 1), lived = Vector::Zero(last_.size());
    for (Index node = count - 1; node > 0; --node) tree[node] = tree[2 * node] + tree[2 * node + 1];
    for (Index i = 0; i < last_.size(); ++i) {
      cover(count, first_[i], last_[i] + 1, [&](Index node) { lived[i] += tree[node]; });
    }
    return lived;
  }

  Ties ties_;
  bool late_entry_ = false;
  std::vector<std::pair<double, double>> periods_;  // (stratum, time), sorted
  RowIndices first_, last_;                         // by row: the periods in which it is at risk
  Vector events_;                                   // weighted, by row
  Vector deaths_, steps_;                           // by period
};

}  // namespace

LossPtr cox(Ties ties) { return std::make_shared<Cox>(ties); }

}  // namespace cwboost::losses
