#include "greedy/screening.h"

#include <utility>

#include "common/parallel.h"
#include "common/simd.h"
#include "greedy/choice.h"

namespace cwboost {

namespace {
constexpr Index cache_budget = 32'000'000;  // floats, for anchors and for tangents each
/// Making a tangent costs about a visit, so only a learner visited within so many calls gets one,
constexpr Index running_calls = 3;
/// and it serves until the gradient is about this many steps away.
constexpr double fresh_steps = 4;
/// With this many rows, threads share the rows of a few learners and so keep to their own caches.
constexpr Index many_rows = 48'000, few_learners = 8;
}  // namespace

Screening::Screening(const std::vector<Candidate>& candidates, const Vector& weights, Index rows,
                     Index scores)
    : candidates_(candidates),
      weights_(weights),
      inverse_weights_((weights.array() > 0).select(weights.cwiseInverse(), 0)),
      root_weights_(weights.cwiseSqrt()),
      inverse_roots_(inverse_weights_.cwiseSqrt()),
      entries_(candidates.size()),
      tangents_(candidates.size()),
      z_(candidates.size()),
      opaque_(candidates.size()),
      bounds_(candidates.size(), infinity),
      roots_(candidates.size(), 0),
      latest_(roots_),
      unbounded_(unbounded_among(candidates)),
      spare_tangents_(cache_budget / (2 * rows * scores)) {
  const Index count = length(candidates);
  for (Index j = 0; j < count; ++j) {
    const Candidate& candidate = candidates[j];
    if (!candidate.learner) continue;
    z_[j].resize(candidate.rows.design->size(), scores);
    visit_cost_ += candidate.rows.design->pass_cost() * scores / count;
  }
  // Measuring one anchor costs about half a visit, so it must serve several learners.
  anchor_period_ = std::clamp<Index>(800 / std::max<Index>(count, 1), 1, 8);
  anchors_.resize(std::clamp<Index>(cache_budget / (rows * scores), 1, 256 / anchor_period_));
}

double Screening::distance(const Matrix& a, const Matrix& b) const {
  return std::sqrt(sum_blocks(Blocks(a.rows(), 24'000), 0.7, [&](Index begin, Index end) {
    double sum = 0;
    for (Index k = 0; k < a.cols(); ++k) {
      sum += vectorised([&] {
        return squared_distance(&a(begin, k), &b(begin, k), inverse_weights(begin), end - begin);
      });
    }
    return sum;
  }));
}

void Screening::sketch(const Matrix& descent, double travelled) {
  constexpr Index renewal = 64;  // calls after which `reach_` is measured anew
  if (calls_ % renewal != 0 && travelled < reach_) {
    reach_ += travelled;
  } else {
    reach_ = distance(descent, Matrix::Zero(descent.rows(), descent.cols()));
  }
  if (unit_ == 0) unit_ = reach_ > 0 ? reach_ : 1;
  blur_ = std::max(blur_, 2 * std::numeric_limits<float>::epsilon() * reach_);
  fresh_apart_ = std::pow(fresh_steps * travelled / unit_, 2);
  if (now_.use_count() != 1) now_ = std::make_shared<Sketch>();
  now_->assign(descent.rows(), descent.cols(), 1 / unit_, inverse_roots_,
               [&](Index k, Index begin, Index, double*) { return &descent(begin, k); });
}

void Screening::drop_anchor() {
  anchor(next_anchor_) = {.descent = now_,
                          .serial = next_anchor_,
                          .approach = std::exchange(approach_, 0) + blur_,
                          .measured_at = calls_};
  ++next_anchor_;
}

void Screening::visit(Index learner, const Matrix& descent) {
  const Candidate& candidate = candidates_[learner];
  Entry& entry = entries_[learner];
  if (candidate.learner) {
    candidate.rows.design->project(descent, z_[learner]);
  } else {
    opaque_[learner] = std::make_unique<Proposal>(propose(candidate, descent, weights_));
  }
  const double root =
      root_of(candidate.learner ? candidate.learner->gain(z_[learner]) : opaque_[learner]->gain());
  bounds_[learner] = roots_[learner] = latest_[learner] = root;
  entry.anchor = next_anchor_;
  entry.base = root - approach_;
  if (candidate.learner) renew_tangent(learner, descent);
  entry.visited_at = calls_;
}

void Screening::renew_tangent(Index learner, const Matrix& descent) {
  const Entry& entry = entries_[learner];
  const Candidate& candidate = candidates_[learner];
  std::unique_ptr<Tangent>& tangent = tangents_[learner];
  const bool wanted = tangent ? entry.consulted_at != calls_ || !(tangent->apart < fresh_apart_)
                              : calls_ - entry.visited_at <= running_calls && spare_tangents_ > 0;
  const Matrix slope = wanted ? candidate.learner->gain_slope(z_[learner]) : Matrix();
  if (!slope.size()) return;
  if (!tangent) {
    --spare_tangents_;
    tangent = std::make_unique<Tangent>();
  }
  const Design& design = *candidate.rows.design;
  const Matrix local = design.local_coefficients(slope);
  tangent->direction.assign(descent.rows(), descent.cols(), 1 / unit_, root_weights_,
                            [&](Index k, Index begin, Index count, double* buffer) {
                              std::fill_n(buffer, count, 0.0);
                              design.accumulate(&local(0, k), begin, count, buffer);
                              return buffer;
                            });
  tangent->origin = now_;
  tangent->gain = std::pow(roots_[learner] / unit_, 2);
}

Sketch::Change Screening::since(const Sketch& origin, const auto& direction) const {
  return sum_blocks(now_->blocks(), Sketch::pack_cost, [&](Index begin, Index end) {
    return now_->since(origin, direction, begin, end);
  });
}

void Screening::follow_tangent(Index learner, const Sketch::Change& change) {
  Tangent& tangent = *tangents_[learner];
  const auto [along, apart] = change;
  const double low = tangent.gain + 2 * along;
  // The direction's squared norm is at most the gain.
  const double high = low + apart + Sketch::rounding * (tangent.gain + 3 * apart) +
                      2 * Sketch::coarse_rounding * std::sqrt(tangent.gain * apart);
  if (std::isfinite(high)) {
    latest_[learner] = root_of(low) * unit_;
    bounds_[learner] = std::min(bounds_[learner], root_of(high) * unit_ + blur_);
  }
  entries_[learner].consulted_at = calls_;
  tangent.apart = apart;
}

std::vector<Index> Screening::consult_tangents(double level) {
  find_all(length(bounds_), contenders_, [&](Index j) {
    const bool has_tangent = tangents_[j] != nullptr;
    return (bounds_[j] >= level) & has_tangent;  // no branch to mispredict
  });
  const Blocks blocks = now_->blocks();
  const Index count = length(contenders_);
  changes_.resize(blocks.count * count);
  const double cost = Sketch::pack_cost * blocks.rows / blocks.count + 20;
  parallel_for(blocks.count, count * cost, [&](Index block) {
    const Index begin = blocks.begin(block), end = blocks.end(block);
    parallel_for(count, blocks.count > 1 ? 0 : cost, [&](Index i) {
      const Tangent& tangent = *tangents_[contenders_[i]];
      changes_[block * count + i] = now_->since(*tangent.origin, tangent.direction, begin, end);
    });
  });
  for (Index i = 0; i < count; ++i) {
    for (Index block = 1; block < blocks.count; ++block) changes_[i] += changes_[block * count + i];
    follow_tangent(contenders_[i], changes_[i]);
  }
  if (entries_[winner_].consulted_at != calls_) return likely_winners(latest_, winner_);
  return {*std::ranges::max_element(contenders_, {}, [&](Index j) { return latest_[j]; })};
}

bool Screening::may_reach(Index learner, double threshold) {
  const Entry& entry = entries_[learner];
  if (entry.consulted_at == calls_ || bounds_[learner] == infinity) return true;
  if (const auto& tangent = tangents_[learner]) {
    follow_tangent(learner, since(*tangent->origin, tangent->direction));
    return !(bounds_[learner] < threshold);
  }
  Anchor& past = anchor(entry.anchor);
  if (past.serial != entry.anchor) return true;
  // Distances tend to grow, so a bound that fails by the old one is not worth a new one.
  const double base = entry.base + past.approach;
  const bool hopeful = base + past.measured < threshold;
  if (base + past.at_most >= threshold && hopeful && past.measured_at + 1 < calls_) {
    const double squared = since(*past.descent, *now_).squared;
    past.at_most = past.measured = std::sqrt(squared * (1 + Sketch::rounding)) * unit_ + blur_;
    past.measured_at = calls_;
  }
  bounds_[learner] = std::min(bounds_[learner], base + past.at_most);
  return !(bounds_[learner] < threshold);
}

Proposal Screening::select(const Matrix& descent, double travelled) {
  if (std::isnan(travelled)) travelled = infinity;
  for (double& bound : bounds_) bound += travelled;
  for (Anchor& past : anchors_) past.at_most += travelled;
  approach_ += travelled;
  for (const Index learner : unbounded_) bounds_[learner] = infinity;
  sketch(descent, travelled);
  const auto visit_all = [&](const std::vector<Index>& learners) {
    const bool by_rows = descent.rows() >= many_rows && length(learners) < few_learners;
    parallel_for(length(learners), by_rows ? 0 : visit_cost_,
                 [&](Index i) { visit(learners[i], descent); });
  };
  // The next winner's √gain is seldom far below the last one's.
  winner_ =
      choose_best(bounds_, consult_tangents(roots_[winner_]), visit_all,
                  [&](Index learner, double threshold) { return may_reach(learner, threshold); });
  if (calls_ % anchor_period_ == 0) drop_anchor();
  ++calls_;
  const Candidate& candidate = candidates_[winner_];
  return candidate.learner ? propose(candidate, z_[winner_]) : *opaque_[winner_];
}

}  // namespace cwboost
