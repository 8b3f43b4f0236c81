#pragma once

#include <algorithm>
#include <cmath>

#include "greedy/candidates.h"

namespace cwboost {

/// Bounds on √gain are compared with this much room for their own rounding.
inline constexpr double bound_slack = 1 + 1e-7;

/// Those below `count` for which `holds`, without a branch, as one would often be mispredicted.
template <class Predicate>
void find_all(Index count, std::vector<Index>& found, const Predicate& holds) {
  constexpr Index chunk = 256;
  found.clear();
  for (Index first = 0, hits[chunk]; first < count; first += chunk) {
    Index* end = hits;
    for (Index i = first; i < std::min(first + chunk, count); ++i) {
      *end = i;
      end += holds(i);
    }
    found.insert(found.end(), hits, end);
  }
}

/// The candidates whose gain no selector can bound, and which so must be fitted every time.
inline std::vector<Index> unbounded_among(const std::vector<Candidate>& candidates) {
  std::vector<Index> found;
  find_all(length(candidates), found,
           [&](Index j) { return !candidates[j].learner || !candidates[j].learner->bounded(); });
  return found;
}

/// Finds the largest gain, evaluating only learners whose upper bound on √gain could beat it.
/// `visit(learners)` makes their bounds exact; `may_reach(learner, threshold)` may rule one out
/// cheaply. The first wave is `likely`: a good threshold early rules out most of the rest.
template <class Visit, class MayReach>
Index choose_best(std::vector<double>& bounds, std::vector<Index> likely, const Visit& visit,
                  const MayReach& may_reach) {
  visit(likely);
  double best = 0;
  for (const Index learner : likely) best = std::max(best, bounds[learner]);
  const double threshold = best / bound_slack;
  std::vector<Index> rivals;
  find_all(length(bounds), rivals, [&](Index j) { return !(bounds[j] < threshold); });
  std::erase_if(rivals,
                [&](Index j) { return std::ranges::count(likely, j) || !may_reach(j, threshold); });
  visit(rivals);
  rivals.insert(rivals.end(), likely.begin(), likely.end());
  for (const Index learner : rivals) best = std::max(best, bounds[learner]);
  Index chosen = length(bounds);
  for (const Index learner : rivals) {
    if (bounds[learner] >= best * (1 - tie_tolerance / 2)) chosen = std::min(chosen, learner);
  }
  if (chosen == length(bounds) || !std::isfinite(best)) {
    throw std::overflow_error("the gradient is too large to square: rescale the target");
  }
  return chosen;
}

/// The last winner and its closest rival by the latest exact values.
inline std::vector<Index> likely_winners(const std::vector<double>& latest, Index last_winner) {
  Index rival = -1;
  double highest = -1;
  for (Index learner = 0; learner < length(latest); ++learner) {
    if (latest[learner] > highest && learner != last_winner) highest = latest[rival = learner];
  }
  if (rival < 0) return {last_winner};
  return {last_winner, rival};
}

inline double root_of(double gain) { return gain < 0 ? 0 : std::sqrt(gain); }

}  // namespace cwboost
