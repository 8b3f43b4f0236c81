#include "greedy/problem.h"

#include "common/parallel.h"
#include "greedy/gram_tracking.h"

namespace cwboost {
namespace {

template <class GramOf>
void fit_learners(Learners& learners, const Problem& problem, const GramOf& gram_of) {
  std::vector<Candidate> all(problem.terms.size());
  parallel_for(length(all), 3.0 * problem.targets.rows() + 10'000, [&](Index j) {
    const Term& term = problem.terms[j];
    all[j] = {j, term.rows, nullptr, nullptr};
    if (!term.rows.design) return;
    require(term.rows.design->rows() == problem.targets.rows(),
            "a design has the wrong number of rows");
    all[j].gram = std::make_shared<Banded>(gram_of(j));
    if (!term.mandatory) all[j].learner = make_learner(term.spec, all[j].gram);
  });
  for (Candidate& candidate : all) {
    auto& group = problem.terms[candidate.term].mandatory ? learners.mandatory : learners.optional;
    group.push_back(std::move(candidate));
  }
}

void fit_from_rows(Learners& learners, const Problem& problem) {
  require(!problem.terms.empty(), "there must be a learner");
  fit_learners(learners, problem, [&](Index j) {
    return problem.terms[j].rows.design->gram(problem.targets.weight_data());
  });
  const bool plain = learners.mandatory.empty() && problem.options.momentum == 0;
  if (plain && problem.loss->traits().quadratic && GramTracking::suits(learners.optional)) {
    Designs designs;
    for (const Term& term : problem.terms) designs.push_back(term.rows.design);
    learners.cross = std::make_shared<CrossGram>(std::move(designs), problem.targets.weights);
  }
}

}  // namespace

Learners::Learners(const Problem& problem) { fit_from_rows(*this, problem); }

Learners::Learners(const Problem& problem, const Learners& whole, const Vector& removed) {
  RowIndices changed((removed.array() != 0).count());
  if (!whole.cross || changed.size() > removed.size() / 2) {
    fit_from_rows(*this, problem);
    return;
  }
  for (Index i = 0, found = 0; i < removed.size(); ++i) {
    if (removed[i] != 0) changed[found++] = i;
  }
  const Vector weights = removed(changed);
  Designs designs(problem.terms.size());
  fit_learners(*this, problem, [&](Index j) {
    designs[j] = problem.terms[j].rows.design->subset(changed);
    const Banded& total = *whole.optional[j].gram;
    Banded rest = total.plus(-1, designs[j]->gram(weights.data()));
    // A function with no rows left must be exactly null.
    rest.band = (rest.band.array().abs() > 1e-11 * total.band.array().abs()).select(rest.band, 0);
    return rest;
  });
  cross = std::make_shared<CrossGram>(std::move(designs), weights, whole.cross);
}

void apply(const Step& step, const TermRows& rows, Matrix& scores) {
  const Matrix& values = step.fit.coefficients;
  if (rows.design) return rows.design->accumulate(values, step.fit.first, scores);
  const Vector fitted = rows.opaque->predict(*step.opaque_fit);
  require(fitted.size() == scores.rows(), "a custom learner must predict every row");
  scores.col(0) += values(0, 0) * fitted;
}

}  // namespace cwboost
