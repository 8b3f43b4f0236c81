#pragma once

#include <map>
#include <string>

#include "learner/learner.h"

namespace cwboost {

/// An increment to one term.
struct Step {
  Index term;
  Fit fit;
  double drop;  ///< the fall in mean risk that it brought
  /// An opaque term gains this function, and `fit` is its multiplier.
  std::optional<std::string> opaque_fit = std::nullopt;
};

struct Iteration {
  std::vector<Step> steps;
  Index selected_term = 0;
  Index selected_first = 0;  ///< tells apart the levels of one term
  double risk = 0;           ///< mean, after the steps
  double state = 0;          ///< of the loss
};

/// All iterations, as flat arrays. Entry 0 of `risk`, `state` and `step_end` is iteration 0,
/// which has steps only if terms are mandatory.
struct Path {
  Vector start;
  std::vector<double> risk, state;
  std::vector<Index> step_end, selected_term, selected_first;
  std::vector<Index> term, first, value_end;              ///< by step
  std::vector<double> drop;                               ///< by step
  std::vector<double> values;                             ///< each step's coefficients, row by row
  std::map<Index, std::vector<std::string>> opaque_fits;  ///< by term; `first` counts them

  Index iterations() const { return length(selected_term); }

  void append(const Iteration& iteration) {
    for (const Step& step : iteration.steps) {
      const auto by_row = step.fit.coefficients.reshaped<Eigen::RowMajor>();
      values.insert(values.end(), by_row.begin(), by_row.end());
      term.push_back(step.term);
      first.push_back(step.opaque_fit ? length(opaque_fits[step.term]) : step.fit.first);
      if (step.opaque_fit) opaque_fits[step.term].push_back(*step.opaque_fit);
      value_end.push_back(length(values));
      drop.push_back(step.drop);
    }
    step_end.push_back(length(term));
    risk.push_back(iteration.risk);
    state.push_back(iteration.state);
    if (risk.size() == 1) return;
    selected_first.push_back(iteration.selected_first);
    selected_term.push_back(iteration.selected_term);
  }
};

}  // namespace cwboost
