#include "greedy/resample.h"

#include <set>

#include "common/parallel.h"

namespace cwboost {
namespace {

class SelectionCounter : public Logger {
 public:
  explicit SelectionCounter(Index most) : most_(most) {}
  double start(const Vector&, const Iteration&, const Loss&) override { return 0; }
  double measure(const Iteration& iteration) override {
    seen_.insert(iteration.selected_term);
    return length(seen_);
  }
  bool can_stop() const override { return most_ > 0; }
  bool wants_stop() const override { return length(seen_) >= most_; }

 private:
  Index most_;
  std::set<Index> seen_;
};

std::shared_ptr<Logger> test_logger(const Problem& problem, const RowIndices& test) {
  require(test.minCoeff() >= 0 && test.maxCoeff() < problem.targets.rows(),
          "a test row is out of range");
  HeldOutLogger::Rows rows{{}, problem.targets.subset(test), {}};
  if (problem.offset.size()) rows.offset = problem.offset(test);
  for (const Term& term : problem.terms) rows.terms.push_back(term.rows.subset(test));
  return std::make_shared<HeldOutLogger>(std::move(rows), HeldOutLogger::Measure{}, Stall{});
}

}  // namespace

Refits::Refits(const Booster& whole, std::vector<Draw> draws, Index most_learners)
    : whole_(whole),
      draws_(std::move(draws)),
      most_learners_(most_learners),
      running_(draws_.size()) {}

Refits::Running Refits::start(const Draw& draw) const {
  Booster::Loggers loggers{std::make_shared<SelectionCounter>(most_learners_)};
  if (draw.rows.test.size()) loggers.push_back(test_logger(whole_.problem(), draw.rows.test));
  return {loggers, std::make_unique<Booster>(whole_, draw.rows.weights, draw.y, loggers)};
}

std::vector<Refits::Result> Refits::train(Index until, bool pause) {
  std::vector<Result> results(draws_.size());
  parallel_for(length(draws_), 1e7, [&](Index i) {
    Running running = running_[i].booster ? std::move(running_[i]) : start(draws_[i]);
    running.booster->train(until, Booster::Stop::any);
    if (draws_[i].rows.test.size()) results[i].test_risk = running.loggers.back()->values;
    if (pause) {
      running_[i] = std::move(running);
    } else {
      results[i].path = running.booster->path();
    }
  });
  return results;
}

}  // namespace cwboost
