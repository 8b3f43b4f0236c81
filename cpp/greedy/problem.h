#pragma once

#include "greedy/candidates.h"
#include "greedy/cross_gram.h"
#include "loss/loss.h"
#include "model/path.h"

namespace cwboost {

enum class StepRule { automatic, line_search, fixed };

struct BoostOptions {
  double learning_rate = 0.05;
  StepRule step = StepRule::automatic;
  double momentum = 0;  ///< accelerates if positive
  Index patience = 0;   ///< if positive, momentum ends once the held-out risk stalls this long
};

/// What is to be fitted, on which rows.
struct Problem {
  std::vector<Term> terms;
  std::shared_ptr<const Loss> loss;  ///< without targets
  Targets targets;
  Vector offset;  ///< may be empty
  BoostOptions options;
};

/// A problem's learners under one vector of weights.
struct Learners {
  std::vector<Candidate> optional, mandatory;
  std::shared_ptr<CrossGram> cross;  ///< of the optional ones, if Gram tracking suits them

  explicit Learners(const Problem& problem);
  /// For a resample, whose weights are those of `whole` less `removed`. Where that touches few
  /// rows, the Gram matrices come from those of the whole by subtraction.
  Learners(const Problem& problem, const Learners& whole, const Vector& removed);
};

/// scores += the step's values on these rows
void apply(const Step& step, const TermRows& rows, Matrix& scores);

}  // namespace cwboost
