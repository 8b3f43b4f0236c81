#pragma once

#include <atomic>

#include "greedy/candidates.h"
#include "greedy/sketch.h"

namespace cwboost {

/// The exact selector for any loss. A linear learner's √gain moves no further than the gradient
/// does, so most learners can be ruled out without a pass over their rows.
class Screening {
 public:
  /// Both arguments must outlive the selector.
  Screening(const std::vector<Candidate>& candidates, const Vector& weights, Index rows,
            Index scores);

  /// `travelled` bounds the gradient's distance from that of the last call.
  Proposal select(const Matrix& descent, double travelled);

  /// From row `begin`, the factors of the weighted norm of w·r; null for ones.
  const double* inverse_weights(Index begin) const {
    return weights_.size() ? &inverse_weights_[begin] : nullptr;
  }
  double distance(const Matrix& a, const Matrix& b) const;

 private:
  /// A past gradient. The distance to it is much shorter than the path that has led from it.
  struct Anchor {
    std::shared_ptr<const Sketch> descent;
    Index serial = -1;
    double approach = 0;  // the length of the path from the anchor before
    double at_most = 0;   // the current distance
    double measured = 0;  // the distance when it was last measured
    Index measured_at = 0;
  };
  /// A linear learner's gain is a convex quadratic in the gradient u, with curvature at most 1.
  /// So its tangent at u₀ bounds it from below, and that plus ‖u − u₀‖² from above. These bounds
  /// stay tight for many steps, and cost far less than a projection.
  struct Tangent {
    std::shared_ptr<const Sketch> origin;
    CoarseSketch direction;
    double gain;
    double apart;  // ‖u − u₀‖² when last consulted
  };
  /// What is read of many learners in every call, and so is kept small.
  struct Entry {
    Index anchor = 0;  // the serial of the first one since its last visit
    double base = 0;   // √gain is at most this, plus that anchor's approach and distance
    Index visited_at = -1000, consulted_at = -1;
  };

  void sketch(const Matrix& descent, double travelled);
  void drop_anchor();
  void visit(Index learner, const Matrix& descent);
  void renew_tangent(Index learner, const Matrix& descent);
  Sketch::Change since(const Sketch& origin, const auto& direction) const;
  void follow_tangent(Index learner, const Sketch::Change& change);
  /// Updates the learners that have a tangent and may reach `level`; returns the likely winners.
  std::vector<Index> consult_tangents(double level);
  bool may_reach(Index learner, double threshold);
  Anchor& anchor(Index serial) { return anchors_[serial % length(anchors_)]; }

  const std::vector<Candidate>& candidates_;
  const Vector& weights_;
  Vector inverse_weights_, root_weights_, inverse_roots_;
  std::shared_ptr<Sketch> now_;  // of the gradient, in `unit_`s like all that tangents hold
  double unit_ = 0, fresh_apart_ = 0;
  // Of any gradient so far: its norm is at most `reach_`, and its sketch at most `blur_` / 2 off.
  double reach_ = 0, blur_ = 0;
  std::vector<Index> contenders_;
  std::vector<Sketch::Change> changes_;  // by block, then by contender
  std::vector<Entry> entries_;
  std::vector<std::unique_ptr<Tangent>> tangents_;  // of learners that are often in the running
  // From the last visit: z, or an opaque learner's fit.
  std::vector<Matrix> z_;
  std::vector<std::unique_ptr<Proposal>> opaque_;
  // Of √gain: an upper bound, its value when last visited, and the latest guess.
  std::vector<double> bounds_, roots_, latest_;
  std::vector<Index> unbounded_;
  std::vector<Anchor> anchors_;
  double approach_ = 0;  // of the next anchor, so far
  Index anchor_period_ = 1, next_anchor_ = 0, calls_ = 0, winner_ = 0;
  double visit_cost_ = 0;
  std::atomic<Index> spare_tangents_;
};

}  // namespace cwboost
