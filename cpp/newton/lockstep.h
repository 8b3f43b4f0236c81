#pragma once

#include "newton/fold_rows.h"
#include "problem/term.h"

namespace cwboost {

/// What a run of Newton steps works on. Term 0 is the intercept.
struct FoldProblem {
  RowSums& rows;
  /// A few of the rows, or all, with the same focus. They tell how directions overlap.
  FoldRows& sketch;
  bool sketch_is_whole;
  bool constant_curvature;
  std::vector<Term> terms;
  /// Terms × folds: how much a term's merit counts there. At 0 it is not offered.
  Matrix priorities;
  Matrix coefficients;
};

/// All folds' coefficients with the slopes there, and the ways to move them together.
class Lockstep {
 public:
  /// With `by_score`, each score has Gram matrices of its own.
  Lockstep(const FoldProblem& problem, bool by_score);

  Index folds() const { return coefficients.cols() / scores; }
  auto fold_of(auto&& stacked, Index fold) const {
    return stacked.middleCols(fold * scores, scores);
  }
  /// The last fold's, as of the last `renew_grams`.
  const GramPtr& gram(Index term, Index score = 0) const {
    return grams_[(by_score_ ? score : 0) * stack.count() + term];
  }
  /// The multiple of those that stands for a column's own.
  double gram_scale(Index column) const;

  void renew_grams();
  void jump(Matrix to);
  /// By fold, U'HU for the active terms' directions.
  std::vector<Matrix> curvatures(const Matrix& directions, const FoldRows::Active& active) const;

  /// By fold, what a share s of a change adds to the risk: s·linear + s²·quadratic.
  struct Penalty {
    Vector linear, quadratic;
  };
  /// Takes the change, cut back in any fold where the risk rises by more than the share
  /// `allowance`. Returns the share of it that each fold took.
  Vector advance(Matrix change, double allowance, const Penalty& penalty = {});

  const FoldProblem& problem;
  const Stack stack;
  const Index scores;
  Matrix coefficients;
  /// The terms whose slopes the next move finds, in order. At first, all.
  std::vector<Index> watched;
  RowSums::Slopes slopes;

 private:
  bool by_score_;
  std::vector<GramPtr> grams_;
  Vector gram_mass_;
};

/// Minimises ½α'Mα − pull'α between the bounds, by coordinate descent.
Vector bounded_lengths(const Matrix& curvature, Vector pull, const Vector& least,
                       const Vector& most);

}  // namespace cwboost
