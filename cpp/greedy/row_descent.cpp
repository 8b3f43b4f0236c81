#include "greedy/descent.h"
#include "greedy/mandatory.h"
#include "greedy/step_length.h"

namespace cwboost {
namespace {

/// A mandatory fit is whole from the start, so an adaptive loss starts as if this far along.
constexpr double mandatory_progress = 20;
/// How often the first mandatory fit and an adaptive loss's state take turns.
constexpr int adaptive_turns = 4;
/// Mandatory terms follow each step to within this share of its drop in risk.
constexpr double negligible_share = 1e-6;

class RowDescent : public Descent {
 public:
  explicit RowDescent(const Setting& setting)
      : setting_(setting),
        weights_(setting.problem.targets.weights),
        total_weight_(setting.problem.targets.total_weight()),
        screening_(setting.learners.optional, weights_, setting.problem.targets.rows(),
                   setting.path.start.size()),
        position_(setting.loss, setting.scores(), screening_),
        step_length_(setting.problem.options, setting.loss) {}

  void start(Iteration& first) override {
    mandatory_.emplace(setting_.problem, setting_.learners.mandatory, position_);
    for (int turn = setting_.loss.traits().adaptive ? adaptive_turns : 1; turn > 0; --turn) {
      position_.adapt(mandatory_progress / (turn * turn));
      mandatory_->calibrate();
      mandatory_->refit(0, first.steps);
    }
    first.risk = position_.mean_risk();
  }

  std::optional<Iteration> iterate() override {
    Iteration iteration;  // with nothing to compete, the first term counts as selected
    const double risk = position_.mean_risk();
    const auto record = [&](const Proposal& proposal, const auto& move) {
      const double before = position_.mean_risk(), length = move();
      iteration.steps.push_back(scaled_step(proposal, length, before - position_.mean_risk()));
    };
    for (const Candidate& candidate : setting_.learners.mandatory) {
      if (candidate.rows.design) continue;
      // An opaque learner has no joint fit, and takes the best step along its own.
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
      iteration.selected_term = best.candidate->term;
      iteration.selected_first = best.fit.first;
    }
    double progress = (setting_.path.iterations() + 1) * setting_.problem.options.learning_rate;
    if (mandatory_) {
      const double drop = (risk - position_.mean_risk()) * total_weight_;
      mandatory_->refit(negligible_share * drop, iteration.steps);
      progress += mandatory_progress;
    }
    position_.adapt(progress);
    iteration.risk = position_.mean_risk();
    return iteration;
  }

 private:
  Setting setting_;
  const Vector& weights_;
  double total_weight_;
  Screening screening_;
  Position position_;
  StepLength step_length_;
  std::optional<MandatoryFit> mandatory_;
};

}  // namespace

std::unique_ptr<Descent> row_descent(const Setting& setting) {
  return std::make_unique<RowDescent>(setting);
}

}  // namespace cwboost
