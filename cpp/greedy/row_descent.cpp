#include "greedy/descent.h"
#include "greedy/step_length.h"

namespace cwboost {
namespace {

class RowDescent : public Descent {
 public:
  explicit RowDescent(const Setting& setting)
      : setting_(setting),
        weights_(setting.problem.targets.weights),
        screening_(setting.learners.optional, weights_, setting.problem.targets.rows(),
                   setting.path.start.size()),
        position_(setting.loss, setting.scores(), screening_),
        step_length_(setting.problem.options, setting.loss) {}

  std::optional<Iteration> iterate() override {
    Iteration iteration;

    const auto record = [&](const Proposal& proposal, const auto& move) {
      const double before = position_.mean_risk(), length = move();
      iteration.steps.push_back(scaled_step(proposal, length, before - position_.mean_risk()));
      iteration.selected_term = proposal.candidate->term;
      iteration.selected_first = proposal.fit.first;
    };
    for (const Candidate& candidate : setting_.learners.mandatory) {
      const Proposal proposal = propose(candidate, position_.descent(), weights_);
      record(proposal, [&] {
        const double length = position_.best_length(proposal, 1e-3);
        position_.move(proposal, length);
        return length;
      });
    }
    if (!setting_.learners.optional.empty()) {
      const Proposal best = screening_.select(position_.descent(), position_.take_travelled());
      record(best, [&] { return step_length_.take(position_, best); });
    }
    position_.adapt((setting_.path.iterations() + 1) * setting_.problem.options.learning_rate);
    iteration.risk = position_.mean_risk();
    return iteration;
  }

 private:
  Setting setting_;
  const Vector& weights_;
  Screening screening_;
  Position position_;
  StepLength step_length_;
};

}  // namespace

std::unique_ptr<Descent> row_descent(const Setting& setting) {
  return std::make_unique<RowDescent>(setting);
}

}  // namespace cwboost
