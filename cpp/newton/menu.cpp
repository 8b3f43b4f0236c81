#include "newton/menu.h"

#include <cmath>

#include "learner/penalty.h"

namespace cwboost {

Menu::Menu(MenuSpec spec, const Banded& gram) : spec_(std::move(spec)) {
  require(spec_.penalty && size() == gram.size(),
          "a penalty must have one row for each coefficient");
  require(spec_.plain.size() == 0 || spec_.plain.rows() == size(),
          "a plain fit has the wrong size");
  DfSearch search(gram, *spec_.penalty);
  if (spec_.plain.size() && !monotone()) items_.push_back({true, 0, 0});
  for (const double df : spec_.dfs) {
    const auto [lambda, traces] = search.find(df, 0.15);
    items_.push_back({false, lambda, traces.hat});
  }
  require(!items_.empty(), "a menu needs a learner");
  factorise(gram);
}

void Menu::refresh(const Banded& gram) {
  for (Item& item : items_) {
    if (!item.plain) item.hat_trace = hat_traces(gram, *spec_.penalty, item.lambda).hat;
  }
  factorise(gram);
}

void Menu::factorise(const Banded& gram) {
  const Vector mass = gram.times(Vector::Ones(size()));
  for (Item& item : items_) {
    if (item.plain) {
      item.solver.emplace(Banded::from_dense(spec_.plain.transpose() * gram.times(spec_.plain)));
      item.noise_gain = std::max<double>(spec_.plain.cols() - 1, 1);
      continue;
    }
    const Banded penalised = gram.plus(item.lambda, *spec_.penalty);
    item.solver.emplace(penalised);
    if (monotone()) item.constrained.emplace(penalised, spec_.monotone, spec_.ordered);
    // The intercept is always fitted, so the constant's share of tr S gains nothing.
    const double constant = mass.sum() > 0 ? item.solver->inverse_forms(mass)[0] / mass.sum() : 0;
    item.noise_gain = std::max(item.hat_trace - constant, 0.5);
  }
}

Vector Menu::free_gains(const Item& item, const MatrixView& z) const {
  return item.plain ? item.solver->inverse_forms(spec_.plain.transpose().lazyProduct(z))
                    : item.solver->inverse_forms(z);
}

// On noise a merit is like χ²/df, whose cube root is near normal (Wilson and Hilferty). A penalised
// fit varies less than that, by a factor found in simulation.
double Menu::surprise(const MatrixView& z, double precision) const {
  double highest = -infinity;
  for (const Item& item : items_) {
    const double df = item.noise_gain,
                 root = std::cbrt(precision * free_gains(item, z).mean() / df);
    const double variance = 2 / (9 * df);
    highest = std::max(highest, item.plain ? (root - 1 + variance) / std::sqrt(variance)
                                           : (root - 1) * 4 * std::sqrt(df));
  }
  return highest;
}

std::vector<Menu::Offer> Menu::offers(const MatrixView& z, const MatrixView& current,
                                      Index scores) const {
  std::vector<Offer> best(z.cols() / scores);
  for (Index i = 0; i < length(items_); ++i) {
    const Item& item = items_[i];
    const Vector gains = monotone() ? Vector(fit(i, z, current).cwiseProduct(z).colwise().sum())
                                    : free_gains(item, z);
    for (Index fold = 0; fold < length(best); ++fold) {
      const double merit =
          spec_.priority * gains.segment(fold * scores, scores).mean() / item.noise_gain;
      if (merit > best[fold].merit * (1 + 1e-9)) best[fold] = {merit, i};
    }
  }
  return best;
}

Matrix Menu::fit(Index index, const MatrixView& z, const MatrixView& current) const {
  const Item& item = items_[index];
  Matrix beta = item.plain ? Matrix(spec_.plain.transpose() * z) : Matrix(z);
  for (Index k = 0; k < z.cols(); ++k) {
    if (item.constrained) {
      beta.col(k) = item.constrained->solve(z.col(k), current.col(k));
    } else {
      item.solver->solve(&beta(0, k));
    }
  }
  return item.plain ? spec_.plain * beta : beta;
}

}  // namespace cwboost
