#include "greedy/mandatory.h"

#include <algorithm>
#include <bit>

#include "common/parallel.h"
#include "learner/pooled.h"

namespace cwboost {
namespace {

constexpr Index most_dense_columns = 400;
constexpr unsigned most_steps = 200;
/// A fit that needs this many steps gets a fresh Hessian, and again whenever their number doubles.
constexpr unsigned stale_steps = 4;
/// Of the working residuals' sum of squares at the start.
constexpr double relative_rounding = 1e-12;
constexpr double slope_tolerance = 1e-2;

double inner(const Matrix& a, const Matrix& b) { return a.cwiseProduct(b).sum(); }

}  // namespace

MandatoryFit::MandatoryFit(const Problem& problem, const std::vector<Candidate>& candidates,
                           Position& position)
    : problem_(problem), position_(position) {
  for (const Candidate& candidate : candidates) {
    if (!candidate.rows.design) continue;
    const LearnerSpec& spec = problem.terms[candidate.term].spec;
    const NormalEquations equations(spec, candidate.gram);
    const Index size = equations.gram->size();
    const double lambda =
        spec.pooled ? pooled_lambda(spec, *candidate.gram) : equations.stated_lambda(spec);
    Vector totals(candidate.gram->size());
    candidate.rows.design->project(problem.targets.weight_data(), totals.data());
    totals /= std::sqrt(problem.targets.total_weight());
    blocks_.push_back({&candidate, equations, totals, lambda, spec.df.has_value(), size});
  }
  // Large blocks come first, then monotone ones, so that the last of those shares a group.
  std::ranges::stable_sort(blocks_, {}, [](const Block& block) {
    return block.size > most_dense_columns / 2 ? 0 : block.equations.monotone ? 1 : 2;
  });
  Index size = 0;
  for (Block& block : blocks_) {
    block.begin = std::exchange(size, size + block.size);
    const bool joins = !groups_.empty() && !block.equations.monotone &&
                       groups_.back().size + block.size <= most_dense_columns;
    Group& group = joins ? groups_.back() : groups_.emplace_back();
    group.blocks.push_back(&block);
    group.size += block.size;
  }
  coefficients_.setZero(size, position.scores().cols());
}

void MandatoryFit::calibrate() {
  const Vector weights = problem_.targets.all_weights();
  const double curvature = position_.curvature().sum() / weights.sum() / coefficients_.cols();
  for (Block& block : blocks_) block.lambda = block.stated_lambda * (block.by_df ? curvature : 1);
  const Vector squares = position_.descent().rowwise().squaredNorm().cwiseQuotient(weights);
  rounding_ = relative_rounding * (weights.array() > 0).select(squares, 0).sum() / curvature;
  factorise();
}

Banded MandatoryFit::hessian(const Group& group, const double* curvature) const {
  Matrix dense;
  const Index first = group.blocks[0]->begin;
  if (group.blocks.size() > 1) dense.setZero(group.size, group.size);
  for (const Block* block : group.blocks) {
    const NormalEquations& own = block->equations;
    const Design& design = *block->candidate->rows.design;
    Banded gram = design.gram(curvature);
    if (own.mapped()) {
      gram = Banded::from_dense(
          own.reduce(gram.times(own.expand(Matrix::Identity(block->size, block->size)))));
    }
    if (own.gram->trace() == 0) gram.band.setZero();
    if (own.penalty) gram = gram.plus(block->lambda, *own.penalty);
    if (group.blocks.size() == 1) return gram;
    const Index at = block->begin - first;
    dense.block(at, at, block->size, block->size) =
        gram.times(Matrix::Identity(block->size, block->size));
    for (const Block* other : group.blocks) {
      if (other == block) break;
      const Matrix cross = other->candidate->rows.design->cross(design, curvature);
      dense.block(at, other->begin - first, block->size, other->size) =
          own.reduce(Matrix(other->equations.reduce(cross).transpose()));
    }
  }
  return Banded::from_dense(dense.selfadjointView<Eigen::Lower>());
}

void MandatoryFit::factorise() {
  const Matrix curvature = position_.curvature();
  for (Group& group : groups_) {
    group.hessians.clear();
    group.solvers.clear();
    for (Index k = 0; k < curvature.cols(); ++k) {
      group.solvers.emplace_back(group.hessians.emplace_back(hessian(group, &curvature(0, k))));
    }
  }
}

Matrix MandatoryFit::penalty_times(const Matrix& stacked) const {
  Matrix product = Matrix::Zero(stacked.rows(), stacked.cols());
  for (const Block& block : blocks_) {
    if (!block.equations.penalty) continue;
    product.middleRows(block.begin, block.size) =
        block.lambda * block.equations.penalty->times(stacked.middleRows(block.begin, block.size));
  }
  return product;
}

Matrix MandatoryFit::descent() const {
  Matrix descent = -penalty_times(coefficients_);
  for (const Block& block : blocks_) {
    const Design& design = *block.candidate->rows.design;
    Matrix z(design.size(), descent.cols());
    design.project(position_.descent(), z);
    descent.middleRows(block.begin, block.size) += block.equations.reduce(z);
  }
  return descent;
}

Matrix MandatoryFit::newton_step(const Matrix& descent) const {
  Matrix step = descent;
  for (const Group& group : groups_) {
    const Block& first = *group.blocks[0];
    for (Index k = 0; k < step.cols(); ++k) {
      auto own = step.col(k).segment(first.begin, group.size);
      if (first.equations.monotone) {
        own = MonotoneSolver(group.hessians[k], first.equations.monotone, first.equations.ordered)
                  .solve(own, coefficients_.col(k).segment(first.begin, group.size));
      } else {
        group.solvers[k].solve(own.data());
      }
    }
  }
  return step;
}

Proposal MandatoryFit::along(const Matrix& direction, const Matrix& descent) const {
  Proposal proposal;
  proposal.values.setZero(position_.scores().rows(), direction.cols());
  for (const Block& block : blocks_) {
    block.candidate->rows.design->accumulate(
        block.equations.expand(direction.middleRows(block.begin, block.size)), 0, proposal.values);
  }
  const Matrix penalised = penalty_times(direction);
  proposal.slope = inner(direction, descent);
  proposal.penalty_slope = inner(penalised, coefficients_);
  proposal.penalty_curvature = inner(penalised, direction);
  return proposal;
}

void MandatoryFit::refit(double negligible, std::vector<Step>& steps) {
  const bool constrained =
      std::ranges::any_of(blocks_, [](const Block& block) { return block.equations.monotone; });
  require(!constrained || coefficients_.cols() == 1,
          "a monotone learner needs a loss with one score");
  const bool quadratic = position_.quadratic();
  const bool exact = quadratic && groups_.size() == 1;
  const double risk = position_.mean_risk();
  Matrix change = Matrix::Zero(coefficients_.rows(), coefficients_.cols());
  Matrix direction, last_descent;
  double last_fall = 0;
  for (unsigned step = 0; step < most_steps; ++step) {
    interruption_point();
    const bool stale = !quadratic && step >= stale_steps && std::has_single_bit(step);
    if (stale) factorise();
    const Matrix slope = descent(), newton = newton_step(slope);
    const double fall = inner(newton, slope);
    if (!(fall > std::max(rounding_, step ? negligible : 0))) break;
    // Polak and Ribière's rule.
    const double kept =
        step == 0 || stale || constrained ? 0 : (fall - inner(newton, last_descent)) / last_fall;
    direction = kept > 0 ? Matrix(newton + kept * direction) : newton;
    if (!(inner(direction, slope) > 0)) direction = newton;
    const Proposal proposal = along(direction, slope);
    double length = exact ? 1 : position_.best_length(proposal, slope_tolerance);
    if (constrained) length = std::min(length, 1.0);
    position_.move(proposal, length);
    coefficients_ += length * direction;
    change += length * direction;
    if (exact || length * proposal.slope <= rounding_) break;
    last_descent = slope;
    last_fall = fall;
  }
  record(change, risk - position_.mean_risk(), steps);
}

// The drop in risk is shared in proportion to the variance of each term's change.
void MandatoryFit::record(const Matrix& change, double drop, std::vector<Step>& steps) const {
  const std::size_t first = steps.size();
  double total = 0;
  for (const Block& block : blocks_) {
    const Fit fit{0, block.equations.expand(change.middleRows(block.begin, block.size))};
    if (fit.coefficients.isZero(0)) continue;
    const double level = (block.totals.transpose() * fit.coefficients).squaredNorm();
    const double variance = std::max(squared_norm(*block.candidate->gram, fit) - level, 0.0);
    steps.push_back({block.candidate->term, fit, variance});
    total += variance;
  }
  for (std::size_t i = first; i < steps.size(); ++i) {
    steps[i].drop = total > 0 ? drop * steps[i].drop / total : drop / (steps.size() - first);
  }
}

}  // namespace cwboost
