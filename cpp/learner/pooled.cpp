#include "learner/pooled.h"

#include "common/root.h"

namespace cwboost {
namespace {

using Values = Eigen::ArrayXd;

/// The hat matrix is diag(s) + uu'/c, with s = n/(n + λ), u = √n(1 − s) and c = Σn(1 − s).
double pooled_df(const Values& counts, double lambda) {
  const Values pooled = lambda / (counts + lambda), own = 1 - pooled;
  const Values mean_part = counts * pooled.square() / (counts * pooled).sum();
  return (own * (2 - own) + 2 * pooled * mean_part).sum() - mean_part.sum() * mean_part.sum();
}

double lambda_for(const Values& counts, double df) {
  const auto excess = [&](double x) { return pooled_df(counts, counts.mean() * std::exp(x)) - df; };
  return counts.mean() * std::exp(solve_decreasing(excess, {0, excess(0)}, 1, -18, 25, 1e-11));
}

class PooledLearner : public Learner {
 public:
  PooledLearner(const Values& counts, double lambda)
      : counts_(counts), inverse_((counts > 0).select((counts + lambda).inverse(), 0)) {}

  Fit fit(const MatrixView& z) const override {
    Fit fit{0, z};
    for (auto beta : fit.coefficients.colwise()) {
      const double mean = beta.dot(inverse_) / counts_.dot(inverse_);
      beta = (beta - mean * counts_).cwiseProduct(inverse_).array() + mean;
    }
    return fit;
  }

  double gain(const MatrixView& z) const override {
    const Matrix beta = fit(z).coefficients;
    return beta.cwiseProduct(2 * z - counts_.asDiagonal() * beta).sum();
  }

 private:
  Vector counts_, inverse_;
};

}  // namespace

double pooled_lambda(const LearnerSpec& spec, const Banded& gram) {
  require(gram.bandwidth() == 0, "only a factor's levels can be pooled");
  return spec.df ? lambda_for(gram.band.row(0), *spec.df) : spec.lambda;
}

std::unique_ptr<Learner> pooled_learner(const LearnerSpec& spec, const Banded& gram) {
  return std::make_unique<PooledLearner>(gram.band.row(0), pooled_lambda(spec, gram));
}

}  // namespace cwboost
