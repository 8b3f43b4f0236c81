#include "greedy/gram_tracking.h"

#include "common/parallel.h"
#include "common/simd.h"
#include "greedy/choice.h"

namespace cwboost {
namespace {

constexpr Index cache_budget = 64'000'000;  // doubles

/// z −= block · β, for `count` columns of a column-major block, four at a time.
void subtract_product(double* z, const double* block, Index rows, const double* beta, Index count) {
  vectorised([=] {
    Index j = 0;
    for (; j + 4 <= count; j += 4) {
      const double* c = block + j * rows;
      const double b0 = beta[j], b1 = beta[j + 1], b2 = beta[j + 2], b3 = beta[j + 3];
#pragma omp simd
      for (Index i = 0; i < rows; ++i) {
        z[i] -= b0 * c[i] + b1 * c[rows + i] + b2 * c[2 * rows + i] + b3 * c[3 * rows + i];
      }
    }
    for (; j < count; ++j) add_scaled(z, -beta[j], block + j * rows, rows);
  });
}

}  // namespace

bool GramTracking::suits(const std::vector<Candidate>& candidates) {
  double coefficients = 0, widest = 0;
  for (const Candidate& candidate : candidates) {
    if (!candidate.rows.design || !candidate.rows.design->has_quick_cross()) return false;
    coefficients += candidate.gram->size();
    widest = std::max<double>(widest, candidate.gram->size());
  }
  const double rows = candidates[0].rows.design->rows(), mean = coefficients / length(candidates);
  return rows > 2 * mean * widest && rows > widest * widest &&
         16 * coefficients * widest < cache_budget;
}

GramTracking::GramTracking(const std::vector<Candidate>& candidates,
                           std::shared_ptr<CrossGram> cross)
    : candidates_(candidates),
      cross_(std::move(cross)),
      unbounded_(unbounded_among(candidates)),
      latest_(candidates.size(), 0),
      used_(candidates.size(), false) {}

void GramTracking::reset(const Matrix& descent) {
  z_.resize(cross_->start(length(candidates_)), descent.cols());
  parallel_for(length(candidates_), descent.size(),
               [&](Index j) { candidates_[j].rows.design->project(descent, z_of(j)); });
  bounds_.assign(candidates_.size(), infinity);
}

Proposal GramTracking::select() {
  const auto visit = [&](const std::vector<Index>& learners) {
    for (const Index j : learners) {
      bounds_[j] = latest_[j] = root_of(candidates_[j].learner->gain(z_of(j)));
    }
  };
  winner_ = choose_best(bounds_, likely_winners(latest_, winner_), visit,
                        [](Index, double) { return true; });
  return propose(candidates_[winner_], z_of(winner_));
}

bool GramTracking::can_afford(const Proposal& proposal) const {
  // A column costs about three full scans, and screening about a fifth of one in each iteration.
  const bool quick = columns_used_ < 100 + steps_ / 15;
  const bool small = entries_used_ + z_.rows() * proposal.candidate->gram->size() <= cache_budget;
  return used_[winner_] || (quick && small);
}

void GramTracking::step(const Proposal& proposal, double length) {
  const Matrix& column = cross_->column(winner_);
  if (!used_[winner_]) {
    used_[winner_] = true;
    ++columns_used_;
    entries_used_ += column.size();
  }
  ++steps_;
  const Matrix beta = length * proposal.fit.coefficients;
  for (Index k = 0; k < beta.cols(); ++k) {
    subtract_product(&z_(0, k), &column(0, proposal.fit.first), z_.rows(), &beta(0, k),
                     beta.rows());
  }
  const double travelled = length * root_of(proposal.squared_norm);
  for (double& bound : bounds_) bound += travelled;
  for (const Index learner : unbounded_) bounds_[learner] = infinity;
}

}  // namespace cwboost
