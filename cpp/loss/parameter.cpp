#include "loss/families.h"
#include "loss/losses.h"
#include "loss/rowwise.h"

namespace cwboost::losses {
namespace {

/// A family's negative log-likelihood in the score of parameter K, given the others' scores.
/// Outside the parameter's range it rises as a parabola, so that no score runs away.
template <class Family, int K>
class Parameter : public RowwiseLoss<Parameter<Family, K>> {
 public:
  using Loss::targets;

  auto kernel() const {
    return [y = targets().y->data(), rows = targets().rows()](Index i, double f) {
      const auto score = [&]<int J>() {
        if constexpr (J >= count) {
          return 0.0;
        } else {
          constexpr families::Range range = Family::ranges[J];
          return inline_clamp(J == K ? f : y[i + rows * (J < K ? J + 1 : J)], range.low,
                              range.high);
        }
      };
      const families::Scores scores{score.template operator()<0>(), score.template operator()<1>(),
                                    score.template operator()<2>()};
      const Point point = Family::template at<K>(y[i], scores);
      const double excess = f - scores[K], bend = point.curvature > 0 ? point.curvature : 0;
      return Point{point.loss + excess * (0.5 * excess - point.descent), point.descent - excess,
                   bend + (excess != 0 ? 1 : 0)};
    };
  }

  Vector start(const Vector& offset) const override {
    if (location) return Loss::start(offset);
    const Index rows = targets().rows();
    Vector descent(rows);
    const auto slope = [&](double constant) {
      const Matrix scores = starting_scores(rows, Vector::Constant(1, constant), offset);
      this->evaluate({0, rows, rows, scores.data(), descent.data(), nullptr, false});
      return descent.sum() / targets().total_weight();
    };
    return Vector::Constant(1, solve_decreasing(slope, {0, slope(0)}, 0.5, -700, 700, 1e-12));
  }

 protected:
  double guess() const override {
    return weighted_quantile(targets().y->col(0), targets().weights, 0.5);
  }

  void prepare() override {
    require(targets().y->cols() == count,
            "the target needs the other parameters' scores beside it");
  }

 private:
  static constexpr int count = Family::ranges.size();
  static constexpr bool location = Family::ranges[K].high == infinity;
};

template <class Family, int K = 0>
LossPtr parameter_of(Index position) {
  if (position == K) return std::make_shared<Parameter<Family, K>>();
  if constexpr (K + 1 < Family::ranges.size()) return parameter_of<Family, K + 1>(position);
  throw std::invalid_argument("the family has no such parameter");
}

}  // namespace

LossPtr parameter(Family family, Index position) {
  switch (family) {
    case Family::normal:
      return parameter_of<families::Normal>(position);
    case Family::student:
      return parameter_of<families::Student>(position);
    case Family::gamma:
      return parameter_of<families::Gamma>(position);
    case Family::hurdle_gamma:
      return parameter_of<families::HurdleGamma>(position);
    case Family::beta:
      return parameter_of<families::Beta>(position);
    case Family::negative_binomial:
      return parameter_of<families::NegativeBinomial>(position);
    case Family::zero_inflated_poisson:
      return parameter_of<families::ZeroInflatedPoisson>(position);
  }
  throw std::invalid_argument("unknown family");
}

}  // namespace cwboost::losses
