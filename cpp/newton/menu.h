#pragma once

#include "learner/system.h"

namespace cwboost {

/// A term's learners of different flexibility, ranked by their penalised gain over the gain that
/// pure noise would give them.
class Menu {
 public:
  struct Offer {
    double merit = 0;
    Index item = 0;
  };

  /// The spec must outlive the menu.
  Menu(const LearnerSpec& spec, const GramPtr& gram);

  /// Follows a new curvature. Each λ stays, so rows that are already well fitted count for less.
  void refresh(const GramPtr& gram);

  /// The best item for each fold. Both matrices have `scores` columns for each fold. A gain is
  /// divided by the noise's to the power `parsimony`.
  std::vector<Offer> offers(const MatrixView& z, const MatrixView& current, Index scores,
                            double parsimony) const;
  /// The item's fits. If monotone, `current` + the fit is in order.
  Matrix fit(Index item, const MatrixView& z, const MatrixView& current) const {
    return items_[item].system.fit(z, current);
  }
  /// For each fold, the highest merit as a normal score. `z` is in units of the noise.
  Vector score_tests(const MatrixView& z, Index scores) const;

 private:
  struct Item {
    PenalisedSystem system;
    bool plain;
    double noise_gain;
  };

  using Equations = std::shared_ptr<const NormalEquations>;
  void add(const Equations& equations, double lambda, bool plain, std::optional<double> hat_trace);
  Equations plain_equations() const;

  const LearnerSpec* spec_;
  GramPtr gram_;
  Vector mass_;
  std::vector<Item> items_;
};

}  // namespace cwboost
