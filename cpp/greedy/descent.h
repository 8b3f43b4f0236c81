#pragma once

#include "greedy/problem.h"

namespace cwboost {

/// What a descent works on. All of it outlives the descent.
struct Setting {
  const Problem& problem;
  const Learners& learners;
  Loss& loss;
  const Path& path;

  /// The training scores at the end of the path, for terms with designs.
  Matrix scores() const;
};

/// One way of taking boosting iterations.
class Descent {
 public:
  virtual ~Descent() = default;
  /// Fits the mandatory terms, as iteration 0.
  virtual void start(Iteration& /*first*/) {}
  /// The next iteration, or nothing if plain descent on the rows should take over.
  virtual std::optional<Iteration> iterate() = 0;
};

/// Any loss and learner, by screening.
std::unique_ptr<Descent> row_descent(const Setting& setting);
/// The quadratic loss, by Gram tracking.
std::unique_ptr<Descent> gram_descent(const Setting& setting);
/// Nesterov's momentum, as in Schalk, Bischl and Rügamer's accelerated component-wise boosting.
std::unique_ptr<Descent> accelerated_descent(const Setting& setting);

/// `length` × the proposal's fit.
Step scaled_step(const Proposal& proposal, double length, double drop);

}  // namespace cwboost
