#pragma once

#include <cstring>
#include <memory>
#include <string>

#include "common/types.h"

namespace cwboost {

/// An opaque learner, such as a tree, together with its rows. It is fitted on them in every
/// iteration, and a fit is known to the engine only as bytes.
class RowLearner {
 public:
  virtual ~RowLearner() = default;
  virtual std::string fit(const Vector& residuals, const Vector& weights) const = 0;
  /// The fit's value in each row.
  virtual Vector predict(const std::string& fit) const = 0;
};

/// Predicts some of another learner's rows.
class RowLearnerSubset : public RowLearner {
 public:
  RowLearnerSubset(std::shared_ptr<const RowLearner> whole, RowIndices rows)
      : whole_(std::move(whole)), rows_(std::move(rows)) {}

  std::string fit(const Vector&, const Vector&) const override {
    throw std::logic_error("held-out rows are never fitted");
  }
  Vector predict(const std::string& fit) const override { return whole_->predict(fit)(rows_); }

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

  std::string fit(const Vector& residuals, const Vector& weights) const override {
    require(residuals.size() == x_.rows(), "a compiled learner has the wrong number of rows");
    Vector parameters = Vector::Zero(parameter_count_);
    fit_(x_.data(), x_.rows(), x_.cols(), residuals.data(), weights.data(), parameters.data());
    return {reinterpret_cast<const char*>(parameters.data()), sizeof(double) * parameters.size()};
  }

  Vector predict(const std::string& fit) const override {
    Vector parameters(parameter_count_);
    require(fit.size() == sizeof(double) * parameters.size(), "a compiled fit has the wrong size");
    std::memcpy(parameters.data(), fit.data(), fit.size());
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
