#include "greedy/booster.h"

#include <cmath>

#include "common/limits.h"
#include "common/parallel.h"

namespace cwboost {
namespace {

Problem reweighted(Problem problem, const Vector& weights, const Matrix& y) {
  require(weights.size() == problem.targets.rows(), "there must be one weight for each row");
  problem.targets.weights = weights;
  if (y.size()) {
    require(y.rows() == weights.size() && y.cols() == problem.targets.y->cols(),
            "the targets have the wrong shape");
    problem.targets.y = std::make_shared<Matrix>(y);
  }
  return problem;
}

}  // namespace

Booster::Booster(Problem problem, Loggers loggers)
    : problem_(std::move(problem)), learners_(problem_), loggers_(std::move(loggers)) {
  start();
}

Booster::Booster(const Booster& whole, const Vector& weights, const Matrix& y, Loggers loggers)
    : problem_(reweighted(whole.problem_, weights, y)),
      learners_(problem_, whole.learners_, whole.problem_.targets.all_weights() - weights),
      loggers_(std::move(loggers)) {
  start();
}

void Booster::start() {
  const Targets& targets = problem_.targets;
  require(targets.rows() > 0 && targets.total_weight() > 0, "there must be rows to train on");
  require(problem_.offset.size() == 0 || problem_.offset.size() == targets.rows(),
          "there must be one offset for each row");
  loss_ = problem_.loss->bind(targets);
  path_.start = loss_->start(problem_.offset);
  const Matrix scores = setting().scores();
  if (loss_->traits().adaptive) loss_->adapt(scores, 0);
  Iteration first{.steps = {}, .risk = loss_->risk(scores) / targets.total_weight()};
  if (!std::isfinite(first.risk)) {
    throw std::domain_error(
        "the loss is not finite at the start: rescale the target or the offset");
  }
  if (!learners_.mandatory.empty()) {
    require(problem_.options.momentum == 0, "momentum cannot be used with mandatory learners");
    descent_ = row_descent(setting());
    descent_->start(first);
  }
  first.state = loss_->state;
  path_.append(first);
  for (const auto& logger : loggers_) {
    logger->values = {logger->start(path_.start, first, *loss_)};
    const bool watchable =
        problem_.options.patience > 0 && dynamic_cast<HeldOutLogger*>(logger.get());
    if (watchable && !momentum_watch_) momentum_watch_ = logger.get();
  }
}

bool Booster::stopped(Stop stop) const {
  Index stoppers = 0, asking = 0;
  for (const auto& logger : loggers_) {
    stoppers += logger->can_stop();
    asking += logger->can_stop() && logger->wants_stop();
  }
  return asking > 0 && (stop == Stop::any || (stop == Stop::all && asking == stoppers));
}

void Booster::check_progress(const Iteration& iteration) const {
  const BoostOptions& options = problem_.options;
  const bool unguarded = options.momentum > 0 || options.step == StepRule::fixed ||
                         (options.step == StepRule::line_search && options.learning_rate > 1);
  const double ceiling = path_.risk[0] + 0.05 * std::abs(path_.risk[0]) + 1e-300;
  if (std::isfinite(iteration.risk) && !(unguarded && iteration.risk > ceiling)) return;
  const std::string when = " at iteration " + std::to_string(path_.iterations() + 1);
  if (!unguarded) throw std::domain_error("the loss is NaN or infinite" + when);
  throw std::domain_error("boosting diverged" + when + ": the risk rose above its start. " +
                          (options.momentum > 0 ? "Lower the momentum or the learning rate."
                                                : "Use step=\"auto\" or a lower learning rate."));
}

void Booster::iterate() {
  const BoostOptions& options = problem_.options;
  if (!descent_) {
    descent_ = options.momentum > 0 ? accelerated_descent(setting())
               : learners_.cross    ? gram_descent(setting())
                                    : row_descent(setting());
  }
  const bool stalled = momentum_watch_ && Stall{options.patience}.seen_in(momentum_watch_->values);
  std::optional<Iteration> iteration = stalled ? std::nullopt : descent_->iterate();
  if (!iteration) {
    momentum_watch_ = nullptr;
    descent_ = row_descent(setting());
    iteration = descent_->iterate();
  }
  iteration->state = loss_->state;
  check_progress(*iteration);
  for (const auto& logger : loggers_) logger->values.push_back(logger->measure(*iteration));
  path_.append(*iteration);
}

bool Booster::train(Index until, Stop stop) {
  require(intact_, "this booster was interrupted in mid-iteration");
  require(until <= limits::iterations, "the number of iterations is beyond the limit");
  for (const auto& logger : loggers_) logger->resume();
  while (path_.iterations() < until) {
    if (stopped(stop)) return true;
    checkpoint();
    intact_ = false;
    iterate();
    intact_ = true;
  }
  return false;
}

}  // namespace cwboost
