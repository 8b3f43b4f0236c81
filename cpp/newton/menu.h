#pragma once

#include <optional>

#include "learner/learner.h"
#include "learner/monotone.h"

namespace cwboost {

/// Learners of different flexibility on one design, whose functions sum to one in every row.
struct MenuSpec {
  std::shared_ptr<const Banded> penalty;
  std::vector<double> dfs;  ///< increasing
  Matrix plain;             ///< if not empty, also an unpenalised fit of these few functions
  int monotone = 0;
  Index ordered = 0;
  double priority = 1;  ///< multiplies the merits
};

/// Ranks those learners by their penalised gain over the gain that pure noise would give them.
class Menu {
 public:
  struct Offer {
    double merit = 0;
    Index item = 0;
  };

  Menu(MenuSpec spec, const Banded& gram);
  /// Follows a new curvature. Each λ stays, so rows that are already well fitted count for less.
  void refresh(const Banded& gram);

  Index size() const { return spec_.penalty->size(); }
  bool monotone() const { return spec_.monotone != 0; }
  /// The best item for each fold. Both arguments have `scores` columns for each fold.
  std::vector<Offer> offers(const MatrixView& z, const MatrixView& current, Index scores) const;
  /// The item's fit for one fold. If monotone, `current` + the fit is in order.
  Matrix fit(Index item, const MatrixView& z, const MatrixView& current) const;
  /// The highest merit, over all of z's columns, as a normal score. `precision` is 1 / dispersion.
  double surprise(const MatrixView& z, double precision) const;

 private:
  struct Item {
    bool plain;
    double lambda;
    double hat_trace;
    double noise_gain = 1;
    std::optional<BandedSolver> solver{};
    std::optional<MonotoneSolver> constrained{};
  };

  void factorise(const Banded& gram);
  /// The penalised gain for each column of z, without any constraint.
  Vector free_gains(const Item& item, const MatrixView& z) const;

  MenuSpec spec_;
  std::vector<Item> items_;
};

}  // namespace cwboost
