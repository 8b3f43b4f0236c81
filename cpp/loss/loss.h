#pragma once

#include <memory>
#include <string>

#include "common/types.h"

namespace cwboost {

struct Targets {
  std::shared_ptr<const Matrix> y;
  Vector weights;  ///< empty for ones

  Index rows() const { return y->rows(); }
  const double* weight_data() const { return weights.size() ? weights.data() : nullptr; }
  double weight(Index row) const { return weights.size() ? weights[row] : 1; }
  double total_weight() const { return weights.size() ? weights.sum() : rows(); }
  Vector all_weights() const { return weights.size() ? weights : Vector::Ones(rows()); }
  Targets subset(const RowIndices& chosen) const;
};

/// Other weights for the same rows, and those, if any, on which to measure the risk.
struct Resample {
  Vector weights;
  RowIndices test;
};

/// A request to a loss about `rows` rows from `begin`. Arrays are column-major, with one column
/// for each score, `stride` apart. Outputs include the rows' weights, and may be null.
struct Evaluation {
  Index begin;
  Index rows;
  Index stride;
  const double* scores;
  double* descent = nullptr;    ///< the negative gradient
  double* curvature = nullptr;  ///< the second derivative, or a positive stand-in
  bool risk = true;             ///< whether the result is wanted
};

/// A loss is made without targets; `bind` gives a copy that has them.
class Loss {
 public:
  struct Traits {
    Index scores = 1;
    bool quadratic = false;
    bool additive = true;  ///< it may be evaluated block by block, on any thread
    bool intercept = true;
    bool scaled_gradient = true;    ///< the gradient has the scale of the residuals
    bool adaptive = false;          ///< `adapt` changes the state
    bool likelihood_state = false;  ///< risks at different states can be compared
    bool exact_curvature = false;   ///< it is the second derivative, and rows do not interact
  };

  virtual ~Loss() = default;
  std::unique_ptr<Loss> bind(Targets targets) const;
  const Targets& targets() const { return targets_; }
  /// Only `scores` may depend on the targets.
  virtual Traits traits() const { return {}; }

  /// The summed weighted loss, less `constant()`.
  virtual double evaluate(const Evaluation& request) const = 0;
  /// The part of the summed loss that does not depend on the scores.
  virtual double constant() const { return 0; }
  /// The summed weighted loss over all rows.
  double risk(const Matrix& scores) const;

  /// The constant scores that minimise the risk when added to `offset`, which may be empty.
  virtual Vector start(const Vector& offset) const;

  /// Re-estimates the state, such as a dispersion, after `progress`, the sum of learning rates.
  virtual void adapt(const Matrix& /*scores*/, double /*progress*/) {}
  double state = 0;

  /// What a loss without an intercept estimates beside the scores: hazards, or thresholds.
  virtual Matrix baseline(const Vector& /*scores*/) const { return {}; }

 protected:
  virtual std::unique_ptr<Loss> copy() const = 0;
  /// Runs once the targets are set.
  virtual void prepare() {}
  /// The best constant with no offset, or a guess at it.
  virtual double guess() const { return 0; }
  double mean_target() const;

 private:
  Targets targets_;
};

/// Each row's offset, if there are any, plus `start`.
Matrix starting_scores(Index rows, const Vector& start, const Vector& offset);

/// The lowest value with at least the share `level` of the weight at or below it.
double weighted_quantile(Vector values, const Vector& weights, double level);

}  // namespace cwboost
