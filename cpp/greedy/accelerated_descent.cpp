#include <map>
#include <utility>

#include "greedy/descent.h"
#include "greedy/step_length.h"

namespace cwboost {
namespace {

/// Beside the model f runs a momentum model h. Each iteration takes a plain step from
/// g = (1 − θ)f + θh, then moves h along the fit to an error-corrected gradient.
class AcceleratedDescent : public Descent {
 public:
  explicit AcceleratedDescent(const Setting& setting)
      : setting_(setting),
        model_(setting.scores()),
        momentum_(model_),
        corrected_(Matrix::Zero(model_.rows(), model_.cols())),
        unexplained_(corrected_),
        screening_(selector()),
        corrected_screening_(selector()),
        position_(setting.loss, model_, screening_),
        step_length_(setting.problem.options, setting.loss),
        risk_(position_.mean_risk()) {
    for (const Candidate& candidate : setting.learners.optional) {
      require(candidate.learner && candidate.learner->bounded(),
              "momentum cannot be used with monotone or custom learners");
    }
  }

  std::optional<Iteration> iterate() override {
    const BoostOptions& options = setting_.problem.options;
    const double number = ++since_restart_, theta = 2 / (number + 1);
    position_.jump((1 - theta) * model_ + theta * momentum_);
    position_.adapt(setting_.path.iterations() * options.learning_rate);

    Matrix corrected = position_.descent() + number / (number + 1) * unexplained_;
    const double travelled = corrected_screening_.distance(corrected, corrected_);
    corrected_ = std::move(corrected);
    const Proposal push = corrected_screening_.select(corrected_, travelled);
    const Proposal best = screening_.select(position_.descent(), position_.take_travelled());
    const double length = step_length_.take(position_, best);
    model_ = position_.scores();

    Iteration iteration{{}, best.candidate->term, best.fit.first, position_.mean_risk()};
    for (auto& [term, lead] : lead_) {
      iteration.steps.push_back({term, {0, theta * lead}, 0});
      lead *= 1 - theta;
    }
    iteration.steps.push_back(scaled_step(best, length, risk_ - iteration.risk));
    // Errors build up in h until the published algorithm diverges, so start afresh from f.
    const bool rose = iteration.risk > std::exchange(risk_, iteration.risk);
    if (rose && options.step != StepRule::fixed) {
      momentum_ = model_;
      lead_.clear();
      unexplained_.setZero();
      since_restart_ = 0;
      return iteration;
    }
    add_lead(best, -length);

    const double push_length = options.momentum * length / theta;
    add_lead(push, push_length);
    Matrix fitted = Matrix::Zero(model_.rows(), model_.cols());
    push.candidate->rows.design->accumulate(push.fit.coefficients, push.fit.first, fitted);
    momentum_ += push_length * fitted;
    const Vector& weights = setting_.problem.targets.weights;
    if (weights.size()) fitted = weights.asDiagonal() * fitted;
    unexplained_ = corrected_ - fitted;
    return iteration;
  }

 private:
  Screening selector() const {
    return {setting_.learners.optional, setting_.problem.targets.weights, model_.rows(),
            model_.cols()};
  }

  void add_lead(const Proposal& proposal, double length) {
    const Matrix& beta = proposal.fit.coefficients;
    Matrix& lead = lead_[proposal.candidate->term];
    if (!lead.size()) lead.setZero(proposal.candidate->gram->size(), beta.cols());
    lead.middleRows(proposal.fit.first, beta.rows()) += length * beta;
  }

  Setting setting_;
  Matrix model_, momentum_;         // the scores of f and h
  Matrix corrected_, unexplained_;  // weighted, like the gradient
  std::map<Index, Matrix> lead_;    // the coefficients of h − f, by term
  Screening screening_, corrected_screening_;
  Position position_;
  StepLength step_length_;
  double risk_;
  Index since_restart_ = 0;
};

}  // namespace

std::unique_ptr<Descent> accelerated_descent(const Setting& setting) {
  return std::make_unique<AcceleratedDescent>(setting);
}

}  // namespace cwboost
