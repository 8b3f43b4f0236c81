#pragma once

#include "design/design.h"
#include "loss/loss.h"
#include "newton/row_sums.h"

namespace cwboost {

/// The sums of rows that are in memory. Each fold keeps its scores from call to call.
class FoldRows : public RowSums {
 public:
  FoldRows(Designs designs, const Loss& loss, const Targets& targets, const Vector& offset,
           const std::vector<Resample>& folds);

  /// Adds effects that stay as they are. Their coefficients are stacked like the others.
  void add_fixed(const Designs& designs, const Matrix& coefficients);

  Slopes slopes(const Matrix& coefficients) override;
  std::vector<Banded> grams(const Matrix& coefficients) override;
  std::vector<Matrix> curvatures(const Matrix& coefficients, const Matrix& directions,
                                 const Active& active) override;
  Vector noise(const Matrix& coefficients) override;
  bool adapt(const Matrix& coefficients, double progress) override;
  Matrix states() const override;
  void set_states(const Matrix& states) override;

  /// Each row's scores from the last fold that held it out, or NaN.
  Matrix held_out_scores(const Matrix& coefficients);

 private:
  struct Fold {
    std::unique_ptr<Loss> loss, test_loss;
    RowIndices test;
    Matrix scores, descent, curvature;
    double train_risk = 0, test_risk = 0;
    bool evaluated = false;
  };

  void move_to(const Matrix& coefficients);
  void move_fold(Fold& fold, const MatrixView& change) const;
  Matrix curvature_along(const Fold& fold, const MatrixView& directions,
                         const std::vector<Index>& active) const;

  Designs designs_;
  std::vector<Index> starts_{0};
  std::vector<Fold> folds_;
  Index rows_, scores_;
  Matrix coefficients_;
};

}  // namespace cwboost
