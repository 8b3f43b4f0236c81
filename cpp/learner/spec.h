#pragma once

#include <memory>
#include <optional>

#include "common/banded.h"

namespace cwboost {

/// How a solver that tunes smoothness may choose it.
struct Ladder {
  std::vector<double> dfs;  ///< the flexibilities to offer, rising
  Matrix plain;             ///< if not empty, also an unpenalised fit of these few functions
  Vector positions;         ///< if not empty, the first coefficients are a curve's values here
  std::shared_ptr<const Banded> finish;  ///< the penalty of the final fit, if it is another
  bool droppable = false;                ///< the term goes if there is no evidence for it
};

/// What a learner is, apart from the weights of the rows.
struct LearnerSpec {
  std::shared_ptr<const Banded> penalty;  ///< null for none
  double lambda = 0;
  std::optional<double> df;  ///< overrides `lambda`
  bool by_level = false;     ///< fit only the best single coefficient
  Matrix orthogonal_to;      ///< fits are orthogonal to the functions with these coefficients
  int monotone = 0;          ///< +1 or −1: the first `ordered` coefficients rise or fall
  Index ordered = 0;
  Matrix span;                     ///< the coefficients are span·γ, and the penalty is on γ
  bool pooled = false;             ///< see `pooled_learner`
  std::optional<Ladder> ladder{};  ///< overrides `lambda` and `df`
};

using GramPtr = std::shared_ptr<const Banded>;

}  // namespace cwboost
