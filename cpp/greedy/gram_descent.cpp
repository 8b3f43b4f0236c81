#include "greedy/descent.h"
#include "greedy/gram_tracking.h"

namespace cwboost {
namespace {

class GramDescent : public Descent {
 public:
  explicit GramDescent(const Setting& setting)
      : setting_(setting),
        tracking_(setting.learners.optional, setting.learners.cross),
        total_weight_(setting.problem.targets.total_weight()) {}

  std::optional<Iteration> iterate() override {
    // Tracked values carry the rounding of the size that they had when last taken from the rows.
    if (setting_.path.iterations() % 2000 == 0 || risk_ < 1e-4 * refreshed_risk_) refresh();
    const Proposal best = tracking_.select();
    if (!tracking_.can_afford(best)) return std::nullopt;
    const double norm = best.squared_norm;
    const double length = length_for(norm > 0 && best.slope > 0 ? best.slope / norm : 0);
    tracking_.step(best, length);
    const double drop = length * (best.slope - 0.5 * length * norm) / total_weight_;
    risk_ -= drop;
    if (risk_ < 0) risk_ = 0;
    return Iteration{
        {scaled_step(best, length, drop)}, best.candidate->term, best.fit.first, risk_};
  }

 private:
  double length_for(double best) const {
    const BoostOptions& options = setting_.problem.options;
    if (options.step == StepRule::fixed) return options.learning_rate;
    if (options.step == StepRule::line_search) return options.learning_rate * best;
    return std::min(options.learning_rate, best);
  }

  void refresh() {
    const Matrix scores = setting_.scores();
    const Index rows = scores.rows();
    Matrix descent(rows, scores.cols());
    risk_ = refreshed_risk_ =
        setting_.loss.evaluate({0, rows, rows, scores.data(), descent.data()}) / total_weight_;
    tracking_.reset(descent);
  }

  Setting setting_;
  GramTracking tracking_;
  double total_weight_, risk_ = 0, refreshed_risk_ = 0;
};

}  // namespace

std::unique_ptr<Descent> gram_descent(const Setting& setting) {
  return std::make_unique<GramDescent>(setting);
}

}  // namespace cwboost
