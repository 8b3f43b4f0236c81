#include "penalised/refit.h"

#include <algorithm>

#include "common/parallel.h"

namespace cwboost {
namespace {

/// The log odds against a term having an effect, from how many of them show evidence of one.
double odds_against(const std::vector<double>& evidence) {
  // Tuning its own prior gives a term about this much evidence that it does not have.
  constexpr double optimism = 1;
  double share = 0.5;
  for (int attempt = 0; attempt < 30; ++attempt) {
    double expected = 1;
    for (const double own : evidence)
      expected += 1 / (1 + (1 / share - 1) * std::exp(optimism - own));
    share = expected / (length(evidence) + 2);
  }
  return std::log(1 / share - 1);
}

/// Beside the coefficients β it keeps their pulls Sβ, so that no penalty is needed as a matrix.
class Refit {
 public:
  Refit(const FoldProblem& problem, const RefitOptions& options)
      : terms_(problem.terms),
        options_(options),
        at_(problem, true),
        pulls_(Matrix::Zero(at_.coefficients.rows(), at_.coefficients.cols())),
        smoothers_(terms_.size() * at_.scores),
        live_(length(terms_), at_.folds()) {}

  RefitResult run() {
    for (Index tuning = 1; tuning <= options_.tunings; ++tuning) {
      if (tuning > 1) at_.renew_grams();
      tune();
      const Index steps = tuning < options_.tunings ? options_.steps_between : options_.most_steps;
      for (Index taken = 0; taken < steps && step(); ++taken) checkpoint();
    }
    RefitResult result{
        at_.coefficients, at_.slopes.train_risk[at_.folds() - 1], at_.slopes.test_risk.sum(), {}};
    for (Index task = 0; task < length(smoothers_) && options_.with_inverses; ++task) {
      const Index j = task % length(terms_), size = at_.gram(j)->size();
      const Index column = (at_.folds() - 1) * at_.scores + task / length(terms_);
      Matrix& inverse = result.inverses.emplace_back(size, size);
      for (Index i = 0; i < size; ++i) inverse.col(i) = fit(j, column, Vector::Unit(size, i)).first;
    }
    return result;
  }

 private:
  bool droppable(Index j) const {
    return terms_[j].spec.ladder && terms_[j].spec.ladder->droppable;
  }
  const Banded& gram(Index j, Index column) const { return *at_.gram(j, column % at_.scores); }
  std::unique_ptr<Smoother>& smoother(Index j, Index column) {
    return smoothers_[column % at_.scores * length(terms_) + j];
  }

  /// A droppable term leaves the constant to the intercept.
  Vector centred(Index j, Index column, Vector b) const {
    if (!droppable(j)) return b;
    const Vector& mass = masses_[column % at_.scores * length(terms_) + j];
    return mass.sum() > 0 ? Vector(b - b.sum() / mass.sum() * mass) : b;
  }

  /// Gβ + `rest`, in the units of the last fold's Gram matrix.
  Vector partial_residuals(Index j, Index column, const Matrix& rest) const {
    return gram(j, column).times(at_.stack.part(at_.coefficients, j).col(column)) +
           at_.stack.part(rest, j).col(column) / scales_[column];
  }

  /// The coefficients and their pull.
  std::pair<Vector, Vector> fit(Index j, Index column, const Vector& b) {
    const Index fold = column / at_.scores;
    if (!live_(j, fold)) return {Vector::Zero(b.size()), Vector::Zero(b.size())};
    const Vector own = centred(j, column, b);
    Vector beta = smoother(j, column)->fit(fold, own);
    Vector pull = scales_[column] * smoother(j, column)->pull(fold, own, beta);
    return {std::move(beta), std::move(pull)};
  }

  /// Chooses penalties and terms, and moves to what they make of the data that gave the present
  /// fit.
  void tune() {
    const Index count = length(terms_), columns = at_.coefficients.cols();
    scales_.resize(columns);
    for (Index k = 0; k < columns; ++k) scales_[k] = at_.gram_scale(k);
    masses_.resize(smoothers_.size());
    Matrix evidence = Matrix::Zero(count, columns);
    parallel_for(count * at_.scores, 100'000, [&](Index task) {
      const Index j = task % count, score = task / count;
      const LearnerSpec& spec = terms_[j].spec;
      const GramPtr& own = at_.gram(j, score);
      const Vector counts =
          options_.rows * terms_[j].rows.design->margins()[0]->axis()->shape().mean;
      masses_[task] = own->times(Vector::Ones(own->size()));
      smoothers_[task] = spec.ladder && spec.ladder->positions.size()
                             ? curve_smoother(spec, own, at_.folds(), counts, options_)
                             : ridge_smoother(spec, own, at_.folds(), options_);
      for (Index k = score; k < columns; k += at_.scores) {
        if (!(at_.problem.priorities(j, k / at_.scores) > 0)) continue;
        const Vector b = centred(j, k, partial_residuals(j, k, at_.slopes.z));
        evidence(j, k) =
            smoothers_[task]->tune(k / at_.scores, b, options_.dispersion / scales_[k]);
      }
    });
    select(evidence);

    Matrix moved = at_.coefficients, means = Matrix::Zero(count, columns);
    parallel_for(count, 3000.0 * columns, [&](Index j) {
      for (Index k = 0; k < columns; ++k) {
        const Vector& mass = masses_[k % at_.scores * count + j];
        auto own = at_.stack.part(moved, j).col(k);
        if (droppable(j) && mass.sum() > 0) means(j, k) = mass.dot(own) / mass.sum();
        if (!terms_[j].spec.penalty && !terms_[j].spec.pooled) continue;
        const auto [beta, pull] = fit(j, k, partial_residuals(j, k, pulls_));
        own = beta;
        at_.stack.part(pulls_, j).col(k) = pull;
      }
    });
    moved.row(0) += means.colwise().sum();
    if (moved != at_.coefficients && moved.allFinite()) at_.jump(std::move(moved));
    last_step_.resize(0, 0);
  }

  void select(const Matrix& evidence) {
    for (Index f = 0; f < at_.folds(); ++f) {
      const Vector total = at_.fold_of(evidence, f).rowwise().sum();
      std::vector<double> competing;
      for (Index j = 0; j < total.size(); ++j) {
        if (droppable(j)) competing.push_back(total[j]);
      }
      const double least = options_.least_evidence + std::max(odds_against(competing), 0.0);
      for (Index j = 0; j < total.size(); ++j)
        live_(j, f) = at_.problem.priorities(j, f) > 0 &&
                      (!droppable(j) || options_.generous || total[j] > least);
    }
  }

  /// The terms with most to gain, or none if the fold has converged.
  std::vector<Index> choose(const Vector& gains) const {
    const double enough = options_.tolerance * options_.dispersion;
    if (!(gains.sum() > enough)) return {};
    std::vector<Index> active;
    for (Index j = 1; j < gains.size(); ++j) {
      if (gains[j] > 0.1 * enough / gains.size()) active.push_back(j);
    }
    std::ranges::stable_sort(active, std::greater{}, [&](Index j) { return gains[j]; });
    active.resize(std::min(length(active), options_.most_active));
    active.insert(active.begin(), 0);
    return active;
  }

  /// Every term heads for its own best fit. The lengths allow for their overlap, and for the last
  /// step, along which the curvature is known from how the slopes changed.
  bool step() {
    const Index count = length(terms_), columns = pulls_.cols(), folds = at_.folds();
    const Matrix slopes = at_.slopes.z - pulls_;
    Matrix directions(pulls_.rows(), columns), pull_changes = directions, gains(count, folds);
    parallel_for(count, 3000.0 * columns, [&](Index j) {
      auto direction = at_.stack.part(directions, j), pull_change = at_.stack.part(pull_changes, j);
      for (Index k = 0; k < columns; ++k) {
        const auto [beta, pull] = fit(j, k, partial_residuals(j, k, at_.slopes.z));
        direction.col(k) = beta - at_.stack.part(at_.coefficients, j).col(k);
        pull_change.col(k) = pull - at_.stack.part(pulls_, j).col(k);
      }
      for (Index f = 0; f < folds; ++f)
        gains(j, f) =
            at_.fold_of(direction, f).cwiseProduct(at_.fold_of(at_.stack.part(slopes, j), f)).sum();
    });
    FoldRows::Active active(folds);
    for (Index f = 0; f < folds; ++f) active[f] = choose(gains.col(f));
    if (std::ranges::all_of(active, [](const auto& own) { return own.empty(); })) return false;
    std::vector<Matrix> curvatures = at_.curvatures(directions, active);

    Matrix change = Matrix::Zero(pulls_.rows(), columns), pull_change = change;
    Lockstep::Penalty penalty{Vector(folds), Vector(folds)};
    parallel_for(folds, 30'000, [&](Index f) {
      const auto part = [&](auto& matrix, Index j) {
        return at_.stack.part(matrix, j).middleCols(f * at_.scores, at_.scores);
      };
      const auto inner = [](const auto& a, const auto& b) { return a.cwiseProduct(b).sum(); };
      const Index size = length(active[f]);
      Matrix& curvature = curvatures[f];
      Vector slope = gains(active[f], f), overlap = Vector::Zero(size),
             most = Vector::Constant(size, infinity), least = -most;
      for (Index a = 0; a < size; ++a) {
        const Index j = active[f][a];
        curvature(a, a) += std::max(inner(part(directions, j), part(pull_changes, j)), 0.0);
        if (last_step_.size()) overlap[a] = inner(part(directions, j), part(slope_change_, j));
        if (terms_[j].spec.monotone) least[a] = 0, most[a] = 1;
      }
      Vector lengths = slope;
      double again = 0;
      if (std::ranges::any_of(terms_, [](const Term& term) { return term.spec.monotone != 0; })) {
        lengths = bounded_lengths(curvature, slope, least, most);
      } else if (size) {
        curvature.diagonal() *= at_.problem.sketch_is_whole ? 1 + 1e-9 : 1 + sketch_ridge;
        const BandedSolver solver(Banded::from_dense(curvature));
        Vector carried = overlap;
        solver.solve(lengths.data());
        solver.solve(carried.data());
        const double own = last_step_.size()
                               ? inner(at_.fold_of(last_step_, f), at_.fold_of(slope_change_, f))
                               : 0;
        const double rest = own - overlap.dot(carried);
        if (own > 0 && rest > sketch_ridge * own) {
          again =
              (inner(at_.fold_of(last_step_, f), at_.fold_of(slopes, f)) - overlap.dot(lengths)) /
              rest;
          lengths -= again * carried;
          at_.fold_of(change, f) = again * at_.fold_of(last_step_, f);
          at_.fold_of(pull_change, f) = again * at_.fold_of(last_pull_change_, f);
        }
      }
      for (Index a = 0; a < size; ++a) {
        part(change, active[f][a]) += lengths[a] * part(directions, active[f][a]);
        part(pull_change, active[f][a]) += lengths[a] * part(pull_changes, active[f][a]);
      }
      penalty.linear[f] = inner(at_.fold_of(change, f), at_.fold_of(pulls_, f));
      penalty.quadratic[f] = 0.5 * inner(at_.fold_of(change, f), at_.fold_of(pull_change, f));
    });
    const Vector shares = at_.advance(change, 1e-12, penalty);
    for (Index f = 0; f < folds; ++f) {
      at_.fold_of(change, f) *= shares[f];
      at_.fold_of(pull_change, f) *= shares[f];
    }
    pulls_ += pull_change;
    slope_change_ = slopes - (at_.slopes.z - pulls_);
    last_step_ = std::move(change);
    last_pull_change_ = std::move(pull_change);
    return shares.maxCoeff() > 0.01;
  }

  /// Keeps the errors of a sketch from being amplified along directions that nearly coincide.
  static constexpr double sketch_ridge = 0.005;

  const std::vector<Term>& terms_;
  RefitOptions options_;
  Lockstep at_;
  Matrix pulls_;
  std::vector<std::unique_ptr<Smoother>> smoothers_;  // by score, then by term
  std::vector<Vector> masses_;                        // likewise, G1
  Vector scales_;                                     // by column, as of the last tuning
  Eigen::Array<bool, Eigen::Dynamic, Eigen::Dynamic> live_;
  Matrix last_step_, last_pull_change_, slope_change_;
};

}  // namespace

RefitResult penalised_refit(const FoldProblem& problem, const RefitOptions& options) {
  require(options.dispersion > 0 && options.rows > 0,
          "the dispersion and the rows must be positive");
  return Refit(problem, options).run();
}

}  // namespace cwboost
