#pragma once

#include <map>

#include "basis/axis.h"
#include "common/banded.h"

namespace cwboost {

/// D'D for differences of the given order, circular on a cyclic axis. Order 0 is the ridge.
/// The coefficients of codes and of NaN are not penalised.
Banded difference_penalty(const Axis& axis, int order);

/// outer ⊗ I + I ⊗ inner
Banded tensor_penalty(const Banded& outer, const Banded& inner);

/// Finds the λ of smoothers on one Gram matrix. Each search starts from the nearest λ tried so far,
/// as every trial is a factorisation. Both matrices must outlive it.
class DfSearch {
 public:
  struct Trial {
    double lambda;
    HatTraces traces;
  };

  DfSearch(const Banded& gram, const Banded& penalty);
  /// Where there are `df` degrees of freedom, within a relative `tolerance`, or nearly as many as
  /// the data allow.
  Trial find(double df, double tolerance);

 private:
  /// At λ = balanced·eˣ.
  const Trial& at(double x);
  double solve(double df, double tolerance);

  const Banded &gram_, &penalty_;
  double balanced_ = 0;
  std::map<double, Trial> tried_;
};

}  // namespace cwboost
