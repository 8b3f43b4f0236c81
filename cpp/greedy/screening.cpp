#include "greedy/screening.h"

#include "common/parallel.h"
#include "common/simd.h"
#include "greedy/choice.h"

namespace cwboost {

namespace {
constexpr Index cache_budget = 16'000'000;  // doubles, for anchors and for tangents each
}

Screening::Screening(const std::vector<Candidate>& candidates, const Vector& weights, Index rows,
                     Index scores)
    : candidates_(candidates),
      weights_(weights),
      inverse_weights_((weights.array() > 0).select(weights.cwiseInverse(), 0)),
      entries_(candidates.size()),
      bounds_(candidates.size(), infinity),
      roots_(candidates.size(), 0),
      latest_(roots_),
      spare_tangents_(cache_budget / (2 * rows * scores)) {
  const Index count = length(candidates);
  for (Index j = 0; j < count; ++j) {
    const Candidate& candidate = candidates[j];
    if (!candidate.learner || !candidate.learner->bounded()) unbounded_.push_back(j);
    if (!candidate.learner) continue;
    entries_[j].z.resize(candidate.rows.design->size(), scores);
    visit_cost_ += candidate.rows.design->pass_cost() * scores / count;
  }
  // Measuring one anchor costs about half a visit, so it must serve several learners.

  anchor_period_ = std::clamp<Index>(800 / std::max<Index>(count, 1), 1, 16);
  anchors_.resize(std::clamp<Index>(cache_budget / (rows * scores), 1, 256 / anchor_period_));
}

double Screening::squared_distance(const double* a, const double* b, Index begin,
                                   Index count) const {
  const double* scale = weights_.size() ? inverse_weights_.data() + begin : nullptr;
  return vectorised([=] { return cwboost::squared_distance(a, b, scale, count); });
}

double Screening::distance(const Matrix& a, const Matrix& b) const {
  return std::sqrt(sum_blocks(Blocks(a.rows(), 24'000), 0.7, [&](Index begin, Index end) {
    double sum = 0;
    for (Index k = 0; k < a.cols(); ++k) {
      sum += squared_distance(&a(begin, k), &b(begin, k), begin, end - begin);
    }
    return sum;
  }));
}

void Screening::drop_anchor(const Matrix& descent) {
  Anchor& fresh = anchor(++newest_anchor_);
  fresh.descent = descent;
  fresh.serial = newest_anchor_;
  fresh.at_most = fresh.measured = 0;
  fresh.measured_at = calls_;
}

void Screening::visit(Index learner, const Matrix& descent) {
  const Candidate& candidate = candidates_[learner];
  Entry& entry = entries_[learner];
  if (candidate.learner) {
    candidate.rows.design->project(descent, entry.z);
  } else {
    entry.opaque = propose(candidate, descent, weights_);
  }
  const double root =
      root_of(candidate.learner ? candidate.learner->gain(entry.z) : entry.opaque.gain());
  bounds_[learner] = roots_[learner] = latest_[learner] = root;
  entry.anchor = newest_anchor_;
  entry.base = root + anchor(newest_anchor_).at_most;
  if (candidate.learner) renew_tangent(learner, descent);
  entry.visited_at = calls_;
}

// Making a tangent costs more than a visit, so it must be likely to save several.
void Screening::renew_tangent(Index learner, const Matrix& descent) {
  Entry& entry = entries_[learner];
  const Candidate& candidate = candidates_[learner];
  const bool in_the_running = entry.tangent || calls_ - entry.visited_at <= 3;
  if (!in_the_running || calls_ < entry.next_tangent_at || descent.rows() > Tangent::most_rows)
    return;
  const bool unprofitable = entry.tangent && entry.tangent_uses < 3;
  const Matrix slope = unprofitable ? Matrix() : candidate.learner->gain_slope(entry.z);
  if (!slope.size() || (!entry.tangent && spare_tangents_ <= 0)) {
    spare_tangents_ += entry.tangent.has_value();
    entry.tangent.reset();
    entry.next_tangent_at = calls_ + 12;
    return;
  }
  if (!entry.tangent) {
    --spare_tangents_;
    entry.tangent.emplace();
  }
  entry.tangent->reset(*candidate.rows.design, slope, roots_[learner] * roots_[learner], descent);
  entry.tangent_uses = 0;
}

std::vector<Index> Screening::consult_tangents(double floor, const Matrix& descent) {
  std::vector<Index> contenders;
  contenders.reserve(64);
  for (Index learner = 0; learner < length(bounds_); ++learner) {
    if (bounds_[learner] >= floor && entries_[learner].tangent) contenders.push_back(learner);
  }
  parallel_for(length(contenders), 0.3 * descent.size() + 20, [&](Index i) {
    const Index learner = contenders[i];
    Entry& entry = entries_[learner];
    const Tangent::Bounds found =
        entry.tangent->at(descent, weights_.size() ? inverse_weights_.data() : nullptr);
    bounds_[learner] = std::min(bounds_[learner], roots_[learner] + found.distance);
    latest_[learner] = found.low;
    entry.ceiling = found.high;
    entry.consulted_at = calls_;
    ++entry.tangent_uses;
  });
  if (entries_[winner_].consulted_at != calls_) return likely_winners(latest_, winner_);
  return {std::ranges::max_element(latest_) - latest_.begin()};
}

bool Screening::may_reach(Index learner, double threshold, const Matrix& descent) {
  const Entry& entry = entries_[learner];
  if (entry.consulted_at == calls_) return entry.ceiling >= threshold;
  if (bounds_[learner] == infinity) return true;
  Anchor& past = anchor(entry.anchor);
  if (past.serial != entry.anchor) return true;
  // Distances tend to grow, so a bound that fails by the old one is not worth a new one.
  const bool hopeful = entry.base + past.measured < threshold;
  if (entry.base + past.at_most >= threshold && hopeful && past.measured_at + 1 < calls_) {
    past.at_most = past.measured = distance(descent, past.descent);
    past.measured_at = calls_;
  }
  bounds_[learner] = std::min(bounds_[learner], entry.base + past.at_most);
  return !(bounds_[learner] < threshold);
}

Proposal Screening::select(const Matrix& descent, double travelled) {
  if (std::isnan(travelled)) travelled = infinity;
  for (double& bound : bounds_) bound += travelled;
  for (Anchor& past : anchors_) past.at_most += travelled;
  for (const Index learner : unbounded_) bounds_[learner] = infinity;
  if (calls_ % anchor_period_ == 0) drop_anchor(descent);
  const auto visit_all = [&](const std::vector<Index>& learners) {
    parallel_for(length(learners), visit_cost_, [&](Index i) { visit(learners[i], descent); });
  };
  // The last winner's √gain is still at least this, and so the next one's is too.
  const double floor = roots_[winner_] - travelled;
  winner_ = choose_best(
      bounds_, consult_tangents(floor, descent), visit_all,
      [&](Index learner, double threshold) { return may_reach(learner, threshold, descent); });
  ++calls_;
  const Candidate& candidate = candidates_[winner_];
  return candidate.learner ? propose(candidate, entries_[winner_].z) : entries_[winner_].opaque;
}

}  // namespace cwboost
