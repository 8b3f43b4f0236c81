#include "learner/penalty.h"

#include <cmath>

#include "common/limits.h"
#include "common/root.h"

namespace cwboost {
namespace {

/// Of log(λ / balanced): beyond these, G + λK cannot be factorised accurately.
constexpr double lowest = -18, highest = 21;

}  // namespace

Banded difference_penalty(const Axis& axis, int order) {
  require(order >= 0 && order <= limits::degree, "the order of differences is beyond the limit");
  const Index count = axis.curve_size();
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

DfSearch::DfSearch(const Banded& gram, const Banded& penalty) : gram_(gram), penalty_(penalty) {
  // Unpenalised columns may have any scale, so they are left out.
  const double data = (penalty.band.row(0).array() > 0).select(gram.band.row(0), 0).sum();
  if (data > 0) balanced_ = data / penalty.trace();
}

const DfSearch::Trial& DfSearch::at(double x) {
  if (const auto known = tried_.find(x); known != tried_.end()) return known->second;
  const double lambda = balanced_ * std::exp(x);
  return tried_[x] = {lambda, hat_traces(gram_, penalty_, lambda)};
}

double DfSearch::solve(double df, double tolerance) {
  const auto excess = [&](double x) {
    return std::log(std::max(at(x).traces.residual, 1e-12) / df);
  };
  // The trials on either side of the answer, if there are any.
  Sample rough{0, excess(0)}, smooth = rough;
  for (const auto& [x, trial] : tried_) {
    smooth = {x, excess(x)};
    if (smooth.value <= 0) break;
    rough = smooth;
  }
  if (rough.value > 0 && smooth.value <= 0) return find_root(excess, rough, smooth, tolerance);
  return solve_decreasing(excess, smooth, std::min(2.5 * std::abs(smooth.value), 8.0), lowest,
                          highest, tolerance);
}

DfSearch::Trial DfSearch::find(double df, double tolerance) {
  if (balanced_ == 0) return at(0);
  const double x = solve(df, tolerance);
  if (x > lowest) return at(x);
  // The data have fewer dimensions than `df`. Stay where the penalty still bridges their gaps.
  const double nearly_all = at(lowest).traces.residual * (1 - 1e-4);
  return at(at(0).traces.residual >= nearly_all ? 0 : solve(nearly_all, tolerance));
}

}  // namespace cwboost
