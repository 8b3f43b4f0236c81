#include <map>

#include "learner/system.h"
#include "penalised/smoother.h"

namespace cwboost {
namespace {

class RidgeSmoother : public Smoother {
 public:
  RidgeSmoother(LearnerSpec spec, const GramPtr& gram, Index folds, const SmoothingOptions& options)
      : gram_(gram),
        tuned_(spec.ladder.has_value()),
        centred_(tuned_ && spec.ladder->droppable),
        chosen_(folds) {
    if (tuned_ && spec.ladder->finish) spec.penalty = spec.ladder->finish;
    equations_ = std::make_shared<NormalEquations>(spec, gram);
    mass_ = gram->times(Vector::Ones(gram->size()));
    if (!tuned_) {
      unit_ = equations_->stated_lambda(spec);
      return;
    }
    const Banded& penalty = *equations_->penalty;
    const BandedSolver of_penalty(penalty);
    rank_ = of_penalty.rank();
    penalty_determinant_ = of_penalty.log_determinant();
    unit_ = rank_ ? equations_->gram->trace() / penalty.trace() : 0;
    if (options.generous) prior_ = std::min(1.0, (rank_ - centred_) / 2.0);
  }

  double tune(Index fold, const Vector& b, double dispersion) override {
    if (!(tuned_ && unit_ > 0)) {
      chosen_[fold] = &rung(0);
      return 0;
    }
    std::map<int, double> tried;
    const auto likelihood = [&](int step) {
      const auto [entry, fresh] = tried.try_emplace(step);
      if (!fresh) return entry->second;
      const Rung& at = rung(step);
      return entry->second =
                 0.5 * (at.system.forms(b)[0] + at.weight * std::pow(at.spread.dot(b), 2)) /
                     dispersion +
                 at.volume;
    };
    // Folds share a lattice of λ, and so its factorisations.
    int best = last_step_;
    for (const int stride : {8, 3, 1}) {
      for (const int way : {stride, -stride}) {
        while (best + way >= lowest && best + way <= highest &&
               likelihood(best + way) > likelihood(best))
          best += way;
      }
    }
    chosen_[fold] = &rung(best);
    last_step_ = std::clamp(best, lowest / 2, highest / 3);
    return std::max(likelihood(best), 0.0);
  }

  Vector fit(Index fold, const Vector& b) const override {
    const Rung& at = *chosen_[fold];
    Vector beta = at.system.fit(b);
    if (at.weight > 0) beta += at.weight * at.spread.dot(b) * at.spread;
    if (centred_) beta.array() -= mass_.dot(beta) / mass_.sum();
    return beta;
  }

  Vector pull(Index fold, const Vector& b, const Vector& beta) const override {
    if (!equations_->penalty) return Vector::Zero(b.size());
    if (equations_->monotone)
      return chosen_[fold]->system.lambda() * equations_->penalty->times(beta);
    return b - gram_->times(beta);
  }

 private:
  /// Of λ = unit·exp(step/2).
  static constexpr int lowest = -36, highest = 36;

  /// A free constant beside the term takes mm'/Σm off G, where m = G1. That adds
  /// weight·spread·spread' to the inverse.
  struct Rung {
    PenalisedSystem system;
    Vector spread;
    double weight = 0;
    double volume = 0;  ///< the part of the log likelihood that does not depend on b
  };

  const Rung& rung(int step) {
    if (const auto known = rungs_.find(step); known != rungs_.end()) return known->second;
    const double lambda = unit_ * std::exp(step / 2.0);
    Rung made{PenalisedSystem(equations_, lambda), Vector::Zero(mass_.size())};
    if (tuned_ && lambda > 0) {
      made.volume = 0.5 * ((rank_ - prior_) * std::log(lambda) + penalty_determinant_ -
                           made.system.solver().log_determinant());
    }
    if (centred_ && !equations_->monotone) {
      made.spread = made.system.fit(mass_);
      const double rest = std::max(mass_.sum() - mass_.dot(made.spread), 1e-11 * mass_.sum());
      made.weight = rest > 0 ? 1 / rest : 0;
      if (rest > 0) made.volume -= 0.5 * std::log(rest / mass_.sum());
    }
    return rungs_.emplace(step, std::move(made)).first->second;
  }

  GramPtr gram_;
  bool tuned_, centred_;
  std::shared_ptr<const NormalEquations> equations_;
  Vector mass_;
  double unit_ = 0, rank_ = 0, penalty_determinant_ = 0, prior_ = 0;
  std::map<int, Rung> rungs_;
  std::vector<const Rung*> chosen_;
  int last_step_ = 0;
};

}  // namespace

std::unique_ptr<Smoother> ridge_smoother(const LearnerSpec& spec, const GramPtr& gram, Index folds,
                                         const SmoothingOptions& options) {
  return std::make_unique<RidgeSmoother>(spec, gram, folds, options);
}

}  // namespace cwboost
