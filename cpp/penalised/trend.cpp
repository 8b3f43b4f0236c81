#include "penalised/trend.h"

#include "common/simd.h"

namespace cwboost {
namespace {

/// The filter runs on three series at once: the constant, the line and the data.
constexpr int series = 3;

/// The level and the slope at a knot, given the observations before it.
template <class Value>
struct State {
  Value level[series]{}, slope[series]{};
  Value level_variance{}, covariance{}, slope_variance{};
};

/// What an observation told.
template <class Value>
struct Update {
  Value errors[series];
  Value precision;  ///< of the errors
  Value inflation;  ///< their variance over that of the noise
  Value level_gain, slope_gain;
};

/// Moves to the next knot, and takes in the observation that links the two.
template <class Value>
Update<Value> observe(State<Value>& s, const double (&values)[series], double link,
                      double precision, double gap, Value bend, Value step) {
  const Value slope_variance = s.slope_variance + bend;
  const Value across = s.level_variance + gap * s.covariance;
  const Value covariance = s.covariance + gap * slope_variance;
  const Value level_variance = across + gap * covariance + step;
  const Value with_level = across + link * level_variance,
              with_slope = s.covariance + link * covariance;
  Update<Value> update;
  update.inflation = 1 + precision * (s.level_variance + link * (across + with_level));
  update.precision = precision / update.inflation;
  update.level_gain = with_level * update.precision;
  update.slope_gain = with_slope * update.precision;
  for (int k = 0; k < series; ++k) {
    const Value next = s.level[k] + gap * s.slope[k];
    update.errors[k] = values[k] - s.level[k] - link * next;
    s.level[k] = next + update.level_gain * update.errors[k];
    s.slope[k] += update.slope_gain * update.errors[k];
  }
  s.level_variance = level_variance - update.level_gain * with_level;
  s.covariance = covariance - update.level_gain * with_slope;
  s.slope_variance = slope_variance - update.slope_gain * with_slope;
  return update;
}

/// Cross products of the three series' errors, which tell the starting line.
template <class Value>
struct Products {
  Value sums[series][series]{};

  void add(const Update<Value>& update) {
    for (int a = 0; a < series; ++a) {
      const Value weighted = update.precision * update.errors[a];
      for (int b = a; b < series; ++b) sums[a][b] += weighted * update.errors[b];
    }
  }
};

/// Generalised least squares of the data on the constant and the line.
struct StartingLine {
  double of_constant, tilt, of_line;  // the normal equations as LDL'
  double constant, slope, residual;

  explicit StartingLine(const auto& sum)
      : of_constant(std::max(sum(0, 0), 1e-300)), tilt(sum(0, 1) / of_constant) {
    of_line = std::max(sum(1, 1) - tilt * sum(0, 1), std::max(1e-13 * sum(1, 1), 1e-300));
    const double along = sum(1, 2) - tilt * sum(0, 2);
    slope = along / of_line;
    constant = sum(0, 2) / of_constant - tilt * slope;
    residual = sum(2, 2) - sum(0, 2) * sum(0, 2) / of_constant - along * slope;
  }

  double data_score(const double (&scores)[series]) const {
    return scores[2] - constant * scores[0] - slope * scores[1];
  }
  /// The part of a score's variance that the line takes.
  double explained(const double (&scores)[series]) const {
    const double along = scores[1] - tilt * scores[0];
    return scores[0] * scores[0] / of_constant + along * along / of_line;
  }
};

}  // namespace

Trend::Trend(const Banded& gram, const Vector& positions) {
  const Index size = positions.size();
  require(size >= 1 && size <= gram.size() && gram.bandwidth() <= 1, "a curve needs hats");
  links_ = precisions_ = gaps_ = Vector::Zero(size);
  const double range = positions[size - 1] - positions[0];
  for (Index j = 0; j < size; ++j) {
    const double taken = j ? links_[j - 1] * links_[j - 1] * precisions_[j - 1] : 0;
    if (j + 1 < size) gaps_[j] = (positions[j + 1] - positions[j]) / range;
    if (!(gram.band(0, j) - taken > 1e-9 * gram.band(0, j))) continue;
    precisions_[j] = gram.band(0, j) - taken;
    if (j + 1 < size && gram.bandwidth()) links_[j] = gram.band(1, j) / precisions_[j];
  }
  mass_ = times_gram(Vector::Ones(size));
  line_ = (positions.array() - positions[size / 2]) / (range > 0 ? range : 1);
  if (mass_.sum() > 0) line_.array() -= mass_.dot(line_) / mass_.sum();
  weighted_line_ = times_gram(line_);
  line_norm_ = weighted_line_.dot(line_);
}

Vector Trend::times_gram(const Vector& values) const {
  Vector product = Vector::Zero(size());
  for (Index j = 0; j < size(); ++j) {
    const Index next = std::min(j + 1, size() - 1);
    const double seen = precisions_[j] * (values[j] + links_[j] * values[next]);
    product[j] += seen;
    product[next] += links_[j] * seen;
  }
  return product;
}

Vector Trend::without_line(Vector values) const {
  if (mass_.sum() > 0) values.array() -= mass_.dot(values) / mass_.sum();
  if (line_norm_ > 0) values -= weighted_line_.dot(values) / line_norm_ * line_;
  return values;
}

Vector Trend::observations(const Vector& b) const {
  Vector y = b;
  if (mass_.sum() > 0) y -= b.sum() / mass_.sum() * mass_;
  if (line_norm_ > 0) y -= line_.dot(b) / line_norm_ * weighted_line_;
  for (Index j = 1; j < size(); ++j) y[j] -= links_[j - 1] * y[j - 1];
  return (precisions_.array() > 0).select(y.cwiseQuotient(precisions_), 0);
}

Trend::Batch Trend::likelihoods(const Vector& y, double dispersion, const Prior& base,
                                const Prior& shape, const Batch& sizes) const {
  constexpr Index logs_every = 8;
  Batch logs{}, sums[series][series];
  vectorised([&](auto lanes) {
    using Pack = Lanes<lanes>;
    constexpr Index packs = batch / lanes;
    Products<Pack> products[packs];
    State<Pack> states[packs];
    Batch inflation;
    inflation.fill(1);
    for (Index j = 0; j < size(); ++j) {
      const double link = links_[j];
      const double values[series] = {1 + link, line_[j] + link * (line_[j] + gaps_[j]), y[j]};
      for (Index p = 0; p < packs; ++p) {
        const Pack own = load<Pack>(&sizes[lanes * p]);
        const auto update = observe<Pack>(states[p], values, link, precisions_[j], gaps_[j],
                                          base.bends[j] + own * shape.bends[j],
                                          base.steps[j] + own * shape.steps[j]);
        products[p].add(update);
        store<Pack>(&inflation[lanes * p], load<Pack>(&inflation[lanes * p]) * update.inflation);
      }
      if (j % logs_every && j + 1 < size()) continue;
#pragma omp simd
      for (Index c = 0; c < batch; ++c) {
        logs[c] += inflation[c] > 0.5 ? inline_log(inflation[c]) : infinity;
        inflation[c] = 1;
      }
    }
#pragma GCC unroll 18
    for (Index k = 0; k < packs * series * series; ++k) {
      const Index p = k / (series * series), a = k / series % series, b = k % series;
      store(&sums[a][b][lanes * p], products[p].sums[a][b]);
    }
  });
  for (Index c = 0; c < batch; ++c) {
    const StartingLine line([&](int a, int b) { return sums[a][b][c]; });
    logs[c] = -0.5 * (logs[c] + std::log(line.of_constant) + std::log(line.of_line) +
                      line.residual / dispersion);
    if (!std::isfinite(logs[c])) logs[c] = -infinity;
  }
  return logs;
}

Trend::Fit Trend::fit(const Vector& y, const Prior& prior, bool with_variances) const {
  State<double> state;
  Products<double> products;
  std::vector<Update<double>> updates(size());
  for (Index j = 0; j < size(); ++j) {
    const double link = links_[j];
    const double values[series] = {1 + link, line_[j] + link * (line_[j] + gaps_[j]), y[j]};
    updates[j] =
        observe(state, values, link, precisions_[j], gaps_[j], prior.bends[j], prior.steps[j]);
    products.add(updates[j]);
  }
  const StartingLine line([&](int a, int b) { return products.sums[a][b]; });

  // Backwards: how the later observations pull on the level and the slope, and how much that
  // varies.
  const Vector zeros = Vector::Zero(size());
  Fit fit{zeros, {zeros, zeros}, {zeros, zeros}};
  double on_level[series] = {}, on_slope[series] = {}, of_level = 0, of_both = 0, of_slope = 0;
  for (Index j = size() - 1; j >= 0; --j) {
    const Update<double>& u = updates[j];
    const double link = links_[j], gap = gaps_[j];
    double on_step[series];
    for (int k = 0; k < series; ++k) {
      const double own =
          u.precision * u.errors[k] - u.level_gain * on_level[k] - u.slope_gain * on_slope[k];
      on_step[k] = on_level[k] + link * own;
      on_slope[k] += gap * on_step[k];
      on_level[k] = on_step[k] + own;
    }
    fit.scores.steps[j] = line.data_score(on_step);
    fit.scores.bends[j] = line.data_score(on_slope);
    if (!with_variances) continue;
    const double level_own = -(u.level_gain * of_level + u.slope_gain * of_both);
    const double slope_own = -(u.level_gain * of_both + u.slope_gain * of_slope);
    const double of_own = u.precision - u.level_gain * level_own - u.slope_gain * slope_own;
    const double step_own = level_own + link * of_own, step_slope = of_both + link * slope_own;
    const double of_step = of_level + link * (level_own + step_own);
    of_slope += gap * (2 * step_slope + gap * of_step);
    of_both = step_slope + slope_own + gap * (of_step + step_own);
    of_level = of_step + 2 * step_own + of_own;
    // What rounding leaves of a variance that the line takes whole is none.
    const auto rest = [](double all, double taken) {
      return all - taken > 1e-7 * all ? all - taken : 0;
    };
    fit.variances.steps[j] = rest(of_step, line.explained(on_step));
    fit.variances.bends[j] = rest(of_slope, line.explained(on_slope));
  }
  double slope = 0;
  for (Index j = 0; j + 1 < size(); ++j) {
    slope += prior.bends[j] * fit.scores.bends[j];
    fit.values[j + 1] = fit.values[j] + gaps_[j] * slope + prior.steps[j] * fit.scores.steps[j];
  }
  fit.values = without_line(std::move(fit.values));
  return fit;
}

}  // namespace cwboost
