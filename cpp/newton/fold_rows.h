#pragma once

#include <map>
#include <utility>

#include "loss/loss.h"
#include "newton/row_sums.h"
#include "newton/stack.h"

namespace cwboost {

/// The sums of rows that are in memory. Scores are kept from call to call, so a call pays only for
/// the designs whose coefficients have changed.
class FoldRows : public RowSums {
 public:
  /// By fold, the designs that have a direction.
  using Active = std::vector<std::vector<Index>>;

  /// The targets' weights are those of held-out rows; each fold has its own for training.
  FoldRows(const Loss& loss, const Targets& targets, const Vector& offset,
           const std::vector<Resample>& folds);

  /// From now on coefficients are those of `designs`, and add to effects that stay as they are.
  void focus(Designs designs, const Designs& fixed, const Matrix& coefficients);

  /// Back to the offset alone, so that the next sums owe no rounding to earlier ones.
  void restart();

  Slopes slopes(const Matrix& coefficients, const std::vector<Index>& wanted) override;
  std::vector<Banded> grams(const Matrix& coefficients, bool by_score) override;
  bool adapt(const Matrix& coefficients, double progress, bool for_tests) override;
  Matrix states() const override;
  void set_states(const Matrix& states);
  /// By score, the least curvature that `grams` allows a unit of weight, and a unit of gradient.
  Matrix floors(const Matrix& coefficients);
  /// If not empty, they hold instead: those of all rows where these are a part, or zeros for none.
  Matrix given_floors;

  /// Rows × columns.
  const Matrix& scores(const Matrix& coefficients);
  /// The weighted negative gradient and curvature of one fold, as rows × scores.
  std::pair<Matrix, Matrix> derivatives(const Matrix& coefficients, Index fold);
  /// By fold, U'HU / ΣH, where U has the values of one direction for each active design.
  std::vector<Matrix> curvatures(const Matrix& coefficients, const Matrix& directions,
                                 const Active& active);
  /// The last fold's summed training risk without each design in turn, and then with all.
  Vector risks_without(const Matrix& coefficients);

  Index score_count() const { return score_count_; }

 private:
  struct Fold {
    std::unique_ptr<Loss> loss, test_loss;
    RowIndices test;
  };
  struct Applied {
    Matrix coefficients;
    std::optional<Banded> constant_gram;
  };
  /// By wanted design, then by group of columns: the sums of its rows so far.
  using Tables = std::vector<std::vector<Tile>>;

  /// Takes the coefficients as applied, and leaves pending what the scores lack for that.
  void apply(const Designs& designs, const Stack& stack, const Matrix& coefficients);
  /// The effects that take the scores to these coefficients of the focus.
  std::vector<Effect> changes_to(const Matrix& coefficients);
  /// Adds the effects to rows begin … end, and returns their `evaluate`, if that is asked for.
  Vector move(const std::vector<Effect>& effects, Index begin, Index end, bool evaluating);
  /// Each column's summed curvature, then the folds' training and test risks. The gradient is kept,
  /// in tiles from `place` on.
  Vector evaluate(Index begin, Index rows, Index place);
  /// Adds the kept gradient of rows begin … end to the tables. The last rows complete z.
  void project(const std::vector<Index>& wanted, Index begin, Index end, Tables& tables,
               Matrix& z) const;
  auto fold_of(auto& matrix, Index fold) const {
    return matrix.middleCols(fold * score_count_, score_count_);
  }

  std::vector<Fold> folds_;
  Index rows_, score_count_ = 1;
  Designs designs_, in_order_;
  Stack stack_;
  std::map<std::shared_ptr<const Design>, Applied> applied_;
  std::vector<Effect> pending_;
  Designs retired_;  // keeps their designs alive
  Vector offset_;
  Matrix scores_;
  Matrix descent_;                                // only for designs without hats
  std::vector<std::vector<Tile>> descent_tiles_;  // by group of columns, for one segment
  std::vector<Tile> roots_;  // of the curvature's shares, by group of columns, then by row
};

}  // namespace cwboost
