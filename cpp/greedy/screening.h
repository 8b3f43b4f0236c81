#pragma once

#include <atomic>

#include "greedy/tangent.h"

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

  /// The squared distance, in the weighted norm, between two runs of w·r that start at row `begin`.
  double squared_distance(const double* a, const double* b, Index begin, Index count) const;
  double distance(const Matrix& a, const Matrix& b) const;

 private:
  /// A past gradient. The distance to it is much shorter than the path that has led from it.
  struct Anchor {
    Matrix descent;
    Index serial = -1;
    double at_most = 0;   // the current distance
    double measured = 0;  // the distance when it was last measured
    Index measured_at = 0;
  };
  struct Entry {
    Matrix z;
    Proposal opaque;
    Index anchor = -1;  // serial
    double base = 0;    // √gain is at most this plus the distance to the anchor
    Index visited_at = -1000;
    std::optional<Tangent> tangent;  // kept by learners that are often in the running
    Index tangent_uses = 0, next_tangent_at = 0, consulted_at = -1;
    double ceiling = infinity;  // by the tangent, when last consulted
  };

  void drop_anchor(const Matrix& descent);
  void visit(Index learner, const Matrix& descent);
  void renew_tangent(Index learner, const Matrix& descent);
  /// Updates the learners that have a tangent and may reach `floor`; returns the likely winners.
  std::vector<Index> consult_tangents(double floor, const Matrix& descent);
  bool may_reach(Index learner, double threshold, const Matrix& descent);
  Anchor& anchor(Index serial) { return anchors_[serial % length(anchors_)]; }

  const std::vector<Candidate>& candidates_;
  const Vector& weights_;
  Vector inverse_weights_;
  std::vector<Entry> entries_;
  // Of √gain: an upper bound, its value when last visited, and the latest guess.
  std::vector<double> bounds_, roots_, latest_;
  std::vector<Index> unbounded_;
  std::vector<Anchor> anchors_;
  Index anchor_period_ = 1, newest_anchor_ = -1, calls_ = 0, winner_ = 0;
  double visit_cost_ = 0;
  std::atomic<Index> spare_tangents_;
};

}  // namespace cwboost
