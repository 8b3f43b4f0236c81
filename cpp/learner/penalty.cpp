#include "learner/penalty.h"

#include <cmath>

#include "common/limits.h"
#include "common/root.h"

namespace cwboost {

Banded difference_penalty(const Axis& axis, int order) {
  require(order >= 0 && order <= limits::degree, "the order of differences is beyond the limit");
  const Index count = axis.size() - axis.shape().missing;
  const bool cyclic = axis.shape().cyclic;
  std::vector<double> stencil(order + 1, 1.0);
  for (int k = 1; k <= order; ++k) stencil[k] = -stencil[k - 1] * (order - k + 1) / k;
  Banded penalty(axis.size(), cyclic ? count - 1 : order);
  for (Index first = 0; first < (cyclic ? count : count - order); ++first) {
    for (int a = 0; a <= order; ++a) {
      for (int b = 0; b <= order; ++b) {
        const Index row = (first + a) % count, column = (first + b) % count;
        if (row >= column) penalty.lower(row, column) += stencil[a] * stencil[b];
      }
    }
  }
  return penalty;
}

Banded density_penalty(const Axis& axis) {
  const Vector& mass = axis.shape().mean;
  const Index count = axis.size() - axis.shape().missing;
  const double typical = std::max(mass.head(count).mean(), 1e-12);
  Banded penalty(axis.size(), 1);
  for (Index j = 0; j + 1 < count; ++j) {
    const double distance = 0.5 + 0.25 * (mass[j] + mass[j + 1]) / typical;
    penalty.lower(j, j) += 1 / distance;
    penalty.lower(j + 1, j + 1) += 1 / distance;
    penalty.lower(j + 1, j) -= 1 / distance;
  }
  return penalty;
}

Banded tensor_penalty(const Banded& outer, const Banded& inner) {
  const Index stride = inner.size();
  require(outer.size() * stride <= limits::coefficients,
          "a tensor product is beyond the limit: use fewer knots or levels");
  Banded penalty(outer.size() * stride, std::max(outer.bandwidth() * stride, inner.bandwidth()));
  for (Index a = 0; a < outer.size(); ++a) {
    auto slice = penalty.band.middleCols(a * stride, stride);
    slice.topRows(inner.band.rows()) = inner.band;
    for (Index k = 0; k <= outer.bandwidth(); ++k)
      slice.row(k * stride).array() += outer.band(k, a);
  }
  return penalty;
}

double lambda_for_df(const Banded& gram, const Banded& penalty, double df, double tolerance) {
  // Unpenalised columns may have any scale, so they are left out.
  const double data = (penalty.band.row(0).array() > 0).select(gram.band.row(0), 0).sum();
  if (!(data > 0)) return 0;
  // λ is sought as balanced·eˣ, within the range where G + λK can still be factorised accurately.
  const double balanced = data / penalty.trace();
  constexpr double lowest = -18, highest = 21;
  const auto df_at = [&](double x) {
    return hat_traces(gram, penalty, balanced * std::exp(x)).residual;
  };
  const double at_balance = df_at(0);
  const auto solve = [&](double target) {
    const auto excess = [&](double found) { return std::log(std::max(found, 1e-12) / target); };
    const Sample start{0, excess(at_balance)};
    return solve_decreasing([&](double x) { return excess(df_at(x)); }, start,
                            std::min(2.5 * std::abs(start.value), 8.0), lowest, highest, tolerance);
  };
  double x = solve(df);
  // The data have fewer dimensions than `df`. Stay where the penalty still bridges their gaps.
  if (x == lowest) {
    const double nearly_all = df_at(lowest) * (1 - 1e-4);
    x = at_balance >= nearly_all ? 0 : solve(nearly_all);
  }
  return balanced * std::exp(x);
}

}  // namespace cwboost
