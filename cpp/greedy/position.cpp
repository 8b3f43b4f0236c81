#include "greedy/position.h"

#include <cmath>

#include "common/parallel.h"
#include "common/root.h"
#include "common/simd.h"

namespace cwboost {
namespace {

/// kept ← fresh. Returns Σ fresh·direction and Σ (fresh − kept)²·scale, where null means ones.
std::pair<double, double> replace(double* kept, const double* fresh, const double* direction,
                                  const double* scale, Index count) {
  return vectorised([=] {
    const auto add = [&]<class Pack>(Index i, Pack& slope, Pack& squared) {
      const Pack value = load<Pack>(fresh + i), change = value - load<Pack>(kept + i);
      slope += value * load<Pack>(direction + i);
      squared += change * (scale ? change * load<Pack>(scale + i) : change);
      store(kept + i, value);
    };
    Lanes<4> sums[4] = {};
    Index i = 0;
    for (; i + 8 <= count; i += 8) {
      add(i, sums[0], sums[1]);
      add(i + 4, sums[2], sums[3]);
    }
    double slope = total(sums[0] + sums[2]), squared = total(sums[1] + sums[3]);
    for (; i < count; ++i) add(i, slope, squared);
    return std::pair(slope, squared);
  });
}

}  // namespace

struct Position::Sums {
  double risk = 0, slope = 0, curvature = 0, squared_distance = 0;

  void operator+=(const Sums& other) {
    risk += other.risk;
    slope += other.slope;
    curvature += other.curvature;
    squared_distance += other.squared_distance;
  }
};

Position::Position(Loss& loss, Matrix scores, const Screening& norm)
    : loss_(loss),
      norm_(norm),
      descent_(Matrix::Zero(scores.rows(), scores.cols())),
      total_weight_(loss.targets().total_weight()) {
  jump(std::move(scores));
}

// The fit's values, the new scores and the loss are taken together, while a chunk is in cache.
Position::Sums Position::sweep(const Proposal* proposal, double length, Pass pass) const {
  const Index rows = scores_.rows(), columns = scores_.cols();
  const Design* design =
      proposal && proposal->candidate ? proposal->candidate->rows.design.get() : nullptr;
  const Matrix local =
      design ? design->local_coefficients(proposal->fit.coefficients, proposal->fit.first)
             : Matrix();
  const bool additive = loss_.traits().additive;
  const Index chunk = additive ? std::min<Index>(rows, 1024) : rows;
  return sum_blocks(Blocks(rows, additive ? 8000 : rows), 4, [&](Index first, Index end) {
    Sums sums;
    Matrix buffer(chunk, 4 * columns);
    double *direction = buffer.data(), *trial = &buffer(0, columns);
    double *descent = &buffer(0, 2 * columns), *curvature = &buffer(0, 3 * columns);
    for (Index begin = first; begin < end; begin += chunk) {
      const Index count = std::min(chunk, end - begin);
      for (Index k = 0; k < columns; ++k) {
        double* values = direction + k * chunk;
        std::fill_n(values, count, 0.0);
        if (design) design->accumulate(&local(0, k), begin, count, values);
        if (proposal && !design) std::copy_n(&proposal->values(begin, k), count, values);
        double *from = &scores_(begin, k), *to = trial + k * chunk;
        vectorised([=, kept = pass == Pass::move ? from : to] {
#pragma omp simd
          for (Index i = 0; i < count; ++i) kept[i] = to[i] = from[i] + length * values[i];
        });
      }
      sums.risk +=
          loss_.evaluate({begin, count, chunk, trial, descent,
                          pass == Pass::curvature ? curvature : nullptr, pass == Pass::move});
      for (Index k = 0; k < columns; ++k) {
        const double *values = direction + k * chunk, *fresh = descent + k * chunk;
        if (pass == Pass::move) {
          const auto [slope, squared] =
              replace(&descent_(begin, k), fresh, values, norm_.inverse_weights(begin), count);
          sums.slope += slope;
          sums.squared_distance += squared;
          continue;
        }
        sums.slope += vectorised([=] { return dot(values, fresh, count); });
        if (pass == Pass::curvature) {
          sums.curvature += vectorised([=, bend = curvature + k * chunk] {
            double sum = 0;
#pragma omp simd reduction(+ : sum)
            for (Index i = 0; i < count; ++i) sum += bend[i] * values[i] * values[i];
            return sum;
          });
        }
      }
    }
    return sums;
  });
}

Matrix Position::curvature() const {
  const Index rows = scores_.rows();
  Matrix descent(rows, scores_.cols()), curvature(rows, scores_.cols());
  loss_.evaluate({0, rows, rows, scores_.data(), descent.data(), curvature.data(), false});
  return curvature;
}

void Position::jump(Matrix scores) {
  scores_ = std::move(scores);
  const Sums sums = sweep(nullptr, 0, Pass::move);
  risk_ = sums.risk;
  travelled_ += std::sqrt(sums.squared_distance);
}

void Position::adapt(double progress) {
  if (!loss_.traits().adaptive) return;
  loss_.adapt(scores_, progress);
  jump(std::move(scores_));
}

double Position::move(const Proposal& proposal, double length) {
  const Sums sums = sweep(&proposal, length, Pass::move);
  risk_ = sums.risk;
  travelled_ += std::sqrt(sums.squared_distance);
  return sums.slope;
}

double Position::slope_at(const Proposal& proposal, double length) const {
  const double slope = sweep(&proposal, length, Pass::slope).slope - proposal.penalty_slope -
                       length * proposal.penalty_curvature;
  return std::isfinite(slope) ? slope : -infinity;
}

double Position::newton_length(const Proposal& proposal) const {
  if (!(proposal.slope > 0)) return 0;
  const double length = proposal.slope / (sweep(&proposal, 0, Pass::curvature).curvature +
                                          proposal.penalty_curvature);
  return length > 0 && std::isfinite(length) ? length : 1;
}

double Position::best_length(const Proposal& proposal, double tolerance) const {
  if (!(proposal.slope > 0)) return 0;
  const auto slope = [&](double length) { return slope_at(proposal, length); };
  const double newton = newton_length(proposal);
  // A loss can be linear along the whole fit, so the search has an end.
  return solve_decreasing(slope, {0, proposal.slope}, newton, 0, 1e15 * newton,
                          tolerance * proposal.slope);
}

}  // namespace cwboost
