#include "greedy/loggers.h"

#include <cmath>
#include <utility>

namespace cwboost {

bool Stall::seen_in(const std::vector<double>& values) const {
  if (patience <= 0 || length(values) <= patience) return false;
  for (Index i = length(values) - patience; i < length(values); ++i) {
    const double improvement = (greater_is_better ? -1 : 1) * (values[i - 1] - values[i]);
    if (improvement > eps * std::abs(values[i - 1])) return false;
  }
  return true;
}

HeldOutLogger::HeldOutLogger(Rows rows, std::shared_ptr<const Loss> loss, Metric metric,
                             Stall stall)
    : RiskLogger(stall),
      rows_(std::move(rows)),
      own_loss_(std::move(loss)),
      metric_(std::move(metric)),
      total_weight_(rows_.targets.total_weight()) {
  for (const TermRows& term : rows_.terms) {
    require(!term.design || term.design->rows() == rows_.targets.rows(),
            "a design has the wrong number of rows");
  }
}

double HeldOutLogger::start(const Path& path, const Loss& loss) {
  scores_ = starting_scores(rows_.targets.rows(), path.start, rows_.offset);
  if (metric_) return value();
  loss_ = (own_loss_ ? *own_loss_ : loss).bind(rows_.targets);
  require(loss_->traits().scores == scores_.cols(), "a logger's loss must take the model's scores");
  if (own_loss_ && loss_->traits().adaptive) loss_->adapt(scores_, 0);
  return value();
}

double HeldOutLogger::measure(const Iteration& iteration) {
  for (const Step& step : iteration.steps) apply(step, rows_.terms.at(step.term), scores_);
  if (loss_ && !own_loss_ && loss_->traits().likelihood_state) loss_->state = iteration.state;
  return value();
}

double HeldOutLogger::value() const {
  return metric_ ? metric_(scores_) : loss_->risk(scores_) / total_weight_;
}

double TimeLogger::measure(const Iteration&) {
  const auto previous = std::exchange(last_, std::chrono::steady_clock::now());
  return values.back() + units_ * std::chrono::duration<double>(last_ - previous).count();
}

}  // namespace cwboost
