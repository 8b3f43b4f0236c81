#include "penalised/calming.h"

#include "common/parallel.h"
#include "learner/system.h"

namespace cwboost {
namespace {

Vector calmed_curve(const Term& term, const GramPtr& gram, const Vector& curve,
                    const CalmingOptions& options) {
  const auto& ladder = term.spec.ladder;
  if (!ladder || ladder->positions.size() < 3) return curve;
  const Vector counts = options.rows * term.rows.design->margins()[0]->axis()->shape().mean;
  const auto smoother = curve_smoother(term.spec, gram, 1, counts, options);
  // The curve itself is the data, under a small share of the real noise.
  const Vector b = gram->times(curve);
  smoother->tune(0, b, options.faint * options.dispersion);
  Vector detail = curve - smoother->fit(0, b);

  LearnerSpec straight;
  straight.span = ladder->plain;
  const PenalisedSystem line(std::make_shared<NormalEquations>(straight, gram), 0);
  auto codes = detail.tail(detail.size() - ladder->positions.size());
  codes.setZero();
  detail -= line.fit(gram->times(detail));
  codes.setZero();
  const double change = gram->quadratic_form(detail.data()) / options.dispersion;
  const bool small =
      change < options.most_change && detail.cwiseAbs().maxCoeff() < options.most_shift;
  return small ? Vector(curve - detail) : curve;
}

}  // namespace

Matrix calmed(const FoldProblem& problem, const CalmingOptions& options) {
  const Lockstep at(problem, true);
  Matrix coefficients = at.coefficients;
  auto model = at.fold_of(coefficients, at.folds() - 1);
  parallel_for(at.stack.count() * at.scores, 30'000, [&](Index task) {
    const Index j = task / at.scores, score = task % at.scores;
    auto curve = at.stack.part(model, j).col(score);
    curve = calmed_curve(problem.terms[j], at.gram(j, score), curve, options);
  });
  return coefficients;
}

}  // namespace cwboost
