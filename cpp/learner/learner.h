#pragma once

#include "learner/spec.h"

namespace cwboost {

/// Gains this close, relatively, are a tie, and the first learner wins it.
inline constexpr double tie_tolerance = 1e-12;

/// Coefficients `first` onward of a design, a column for each score; all others are zero.
struct Fit {
  Index first = 0;
  Matrix coefficients;
};

/// A base-learner's algebra. It never sees rows, only z = B'Wr, with a column for each score.
class Learner {
 public:
  virtual ~Learner() = default;
  virtual Fit fit(const MatrixView& z) const = 0;
  /// How far the fit lowers the weighted squared error.
  virtual double gain(const MatrixView& z) const = 0;
  /// Half the derivative of the gain in z, if the gain is a quadratic form; else empty.
  virtual Matrix gain_slope(const MatrixView& /*z*/) const { return {}; }
  /// Whether √gain moves no further than the residuals do, so that selectors can bound it.
  virtual bool bounded() const { return true; }
};

std::unique_ptr<Learner> make_learner(const LearnerSpec& spec, const GramPtr& gram);

/// Σ β'Gβ over the columns: the weighted squared norm of the fitted values.
double squared_norm(const Banded& gram, const Fit& fit);

}  // namespace cwboost
