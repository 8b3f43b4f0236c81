#include "greedy/resample.h"

#include <set>

#include "common/parallel.h"

namespace cwboost {
namespace {

class SelectionCounter : public Logger {
 public:
  explicit SelectionCounter(Index most) : most_(most) {}
  double start(const Path&, const Loss&) override { return 0; }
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
  return std::make_shared<HeldOutLogger>(std::move(rows), nullptr, nullptr, Stall{});
}

}  // namespace

std::vector<Refit> refit(const Booster& whole, const std::vector<Resample>& resamples,
                         Index iterations, Index most_learners) {
  std::vector<Refit> refits(resamples.size());
  parallel_for(length(resamples), 1e6, [&](Index i) {
    const Resample& resample = resamples[i];
    Booster::Loggers loggers{std::make_shared<SelectionCounter>(most_learners)};
    if (resample.test.size()) loggers.push_back(test_logger(whole.problem(), resample.test));
    Booster booster(whole, resample.weights, loggers);
    booster.train(iterations, Booster::Stop::any);
    refits[i].path = booster.path();
    if (resample.test.size()) refits[i].test_risk = loggers.back()->values;
  });
  return refits;
}

}  // namespace cwboost
