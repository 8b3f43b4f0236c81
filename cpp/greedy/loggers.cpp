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

HeldOutLogger::HeldOutLogger(Rows rows, Measure measure, Stall stall)
    : RiskLogger(stall),
      rows_(std::move(rows)),
      measure_(std::move(measure)),
      total_weight_(rows_.targets.total_weight()) {
  for (const TermRows& term : rows_.terms) {
    require(!term.design || term.design->rows() == rows_.targets.rows(),
            "a design has the wrong number of rows");
  }
}

double HeldOutLogger::start(const Vector& constant, const Iteration& first, const Loss& loss) {
  scores_ = starting_scores(rows_.targets.rows(), constant, rows_.offset);
  for (const Step& step : first.steps) apply(step, rows_.terms.at(step.term), scores_);
  if (measure_.metric) return value();
  loss_ = (measure_.loss ? *measure_.loss : loss).bind(rows_.targets);
  require(loss_->traits().scores == scores_.cols(), "a logger's loss must take the model's scores");
  if (measure_.loss && loss_->traits().adaptive) loss_->adapt(relinked(), 0);
  return value();
}

double HeldOutLogger::measure(const Iteration& iteration) {
  for (const Step& step : iteration.steps) apply(step, rows_.terms.at(step.term), scores_);
  if (loss_ && !measure_.loss && loss_->traits().likelihood_state) loss_->state = iteration.state;
  return value();
}

double HeldOutLogger::value() const {
  if (measure_.metric) return measure_.metric(scores_);
  return (measure_.relink ? loss_->risk(relinked()) : loss_->risk(scores_)) / total_weight_;
}

double TimeLogger::measure(const Iteration&) {
  const auto previous = std::exchange(last_, std::chrono::steady_clock::now());
  return values.back() + units_ * std::chrono::duration<double>(last_ - previous).count();
}

}  // namespace cwboost
