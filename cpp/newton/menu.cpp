#include "newton/menu.h"

#include <cmath>
#include <utility>

#include "learner/penalty.h"

namespace cwboost {

Menu::Menu(const LearnerSpec& spec, const GramPtr& gram)
    : spec_(&spec), gram_(gram), mass_(gram->times(Vector::Ones(gram->size()))) {
  const auto equations = std::make_shared<const NormalEquations>(spec, gram);
  if (!spec.ladder) {
    add(equations, equations->stated_lambda(spec), false, {});
    return;
  }
  require(equations->penalty && !spec.ladder->dfs.empty(), "a ladder needs a penalty and a rung");
  if (spec.ladder->plain.size() && !spec.monotone) add(plain_equations(), 0, true, {});
  DfSearch search(*equations->gram, *equations->penalty);
  for (const double df : spec.ladder->dfs) {
    const auto [lambda, traces] = search.find(df, 0.2);
    add(equations, lambda, false, traces.hat);
  }
}

Menu::Equations Menu::plain_equations() const {
  LearnerSpec plain;
  plain.span = spec_->ladder->plain;
  return std::make_shared<const NormalEquations>(plain, gram_);
}

void Menu::add(const Equations& equations, double lambda, bool plain,
               std::optional<double> hat_trace) {
  PenalisedSystem system(equations, lambda);
  // The intercept is always fitted, so the constant's share of tr S gains nothing.
  const double constant = mass_.sum() > 0 ? system.forms(mass_)[0] / mass_.sum() : 0;
  const double noise_gain = (hat_trace ? *hat_trace : system.hat_trace()) - constant;
  items_.push_back({std::move(system), plain, std::max(noise_gain, plain ? 1 : 0.5)});
}

void Menu::refresh(const GramPtr& gram) {
  gram_ = gram;
  mass_ = gram->times(Vector::Ones(gram->size()));
  const auto equations = std::make_shared<const NormalEquations>(*spec_, gram);
  for (const Item& item : std::exchange(items_, {}))
    add(item.plain ? plain_equations() : equations, item.system.lambda(), item.plain, {});
}

// On noise a merit is like χ²/df, whose cube root is near normal (Wilson and Hilferty). A penalised
// fit varies less than that, by a factor found in simulation.
Vector Menu::score_tests(const MatrixView& z, Index scores) const {
  const Index folds = z.cols() / scores;
  Vector highest = Vector::Constant(folds, -infinity);
  for (const Item& item : items_) {
    const Vector gains = item.system.forms(z).reshaped(scores, folds).colwise().mean();
    const double df = item.noise_gain * std::max<Index>(scores - 1, 1), variance = 2 / (9 * df);
    for (Index f = 0; f < folds; ++f) {
      const double root = std::cbrt(gains[f] / item.noise_gain);
      highest[f] = std::max(highest[f], item.plain ? (root - 1 + variance) / std::sqrt(variance)
                                                   : (root - 1) * 4 * std::sqrt(df));
    }
  }
  return highest;
}

std::vector<Menu::Offer> Menu::offers(const MatrixView& z, const MatrixView& current, Index scores,
                                      double parsimony) const {
  std::vector<Offer> best(z.cols() / scores);
  for (Index i = 0; i < length(items_); ++i) {
    const Item& item = items_[i];
    const Vector gains = spec_->monotone
                             ? Vector(fit(i, z, current).cwiseProduct(z).colwise().sum())
                             : item.system.forms(z);
    const double noise = item.noise_gain * std::pow(std::max(item.noise_gain, 1.0), parsimony - 1);
    for (Index fold = 0; fold < length(best); ++fold) {
      const double merit = gains.segment(fold * scores, scores).mean() / noise;
      if (merit > best[fold].merit * (1 + 1e-9)) best[fold] = {merit, i};
    }
  }
  return best;
}

}  // namespace cwboost
