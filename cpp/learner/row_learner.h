#pragma once

#include <memory>

#include "common/types.h"

namespace cwboost {

/// An opaque learner, such as a tree, together with its rows. It is fitted on them in every
/// iteration, and a fit is known to the engine only as a vector of parameters.
class RowLearner {
 public:
  virtual ~RowLearner() = default;
  virtual Vector fit(const Vector& residuals, const Vector& weights) const = 0;
  /// The fit's value in each row.
  virtual Vector predict(const Vector& parameters) const = 0;
};

/// Predicts some of another learner's rows.
class RowLearnerSubset : public RowLearner {
 public:
  RowLearnerSubset(std::shared_ptr<const RowLearner> whole, RowIndices rows)
      : whole_(std::move(whole)), rows_(std::move(rows)) {}

  Vector fit(const Vector&, const Vector&) const override {
    throw std::logic_error("held-out rows are never fitted");
  }
  Vector predict(const Vector& parameters) const override {
    return whole_->predict(parameters)(rows_);
  }

 private:
  std::shared_ptr<const RowLearner> whole_;
  RowIndices rows_;
};

/// A user's compiled learner, on a row-major matrix of features.
class CompiledLearner : public RowLearner {
 public:
  using FitFunction = void (*)(const double* x, std::int64_t rows, std::int64_t columns,
                               const double* residuals, const double* weights, double* parameters);
  using PredictFunction = void (*)(const double* x, std::int64_t rows, std::int64_t columns,
                                   const double* parameters, double* out);
  using Features = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

  CompiledLearner(FitFunction fit, PredictFunction predict, Index parameter_count, Features x)
      : fit_(fit), predict_(predict), parameter_count_(parameter_count), x_(std::move(x)) {}

  Vector fit(const Vector& residuals, const Vector& weights) const override {
    require(residuals.size() == x_.rows(), "a compiled learner has the wrong number of rows");
    Vector parameters = Vector::Zero(parameter_count_);
    fit_(x_.data(), x_.rows(), x_.cols(), residuals.data(), weights.data(), parameters.data());
    return parameters;
  }

  Vector predict(const Vector& parameters) const override {
    require(parameters.size() == parameter_count_, "a compiled learner got too few parameters");
    Vector out = Vector::Zero(x_.rows());
    predict_(x_.data(), x_.rows(), x_.cols(), parameters.data(), out.data());
    require(out.allFinite(), "the compiled learner's predict function returned NaN or infinity");
    return out;
  }

 private:
  FitFunction fit_;
  PredictFunction predict_;
  Index parameter_count_;
  Features x_;
};

}  // namespace cwboost
