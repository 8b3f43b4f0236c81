#pragma once

#include "design/design.h"
#include "learner/row_learner.h"
#include "learner/spec.h"

namespace cwboost {

/// The rows behind a term: a design, or else an opaque learner.
struct TermRows {
  std::shared_ptr<const Design> design;
  std::shared_ptr<const RowLearner> opaque;

  TermRows subset(const RowIndices& rows) const {
    if (design) return {design->subset(rows), nullptr};
    return {nullptr, std::make_shared<RowLearnerSubset>(opaque, rows)};
  }
};

/// A term before fitting, as every solver takes it.
struct Term {
  TermRows rows;
  LearnerSpec spec;
  bool mandatory = false;  ///< it is fitted in full, and does not compete
};

}  // namespace cwboost
