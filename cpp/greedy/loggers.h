#pragma once

#include <chrono>
#include <functional>

#include "greedy/problem.h"

namespace cwboost {

/// Records one number at the start and after each iteration, and may ask training to stop.
class Logger {
 public:
  virtual ~Logger() = default;
  virtual double start(const Vector& constant, const Iteration& first, const Loss& loss) = 0;
  virtual double measure(const Iteration& iteration) = 0;
  /// Training is about to go on after a pause.
  virtual void resume() {}

  virtual bool can_stop() const = 0;
  virtual bool wants_stop() const = 0;

  std::vector<double> values;
};

/// Stops after `patience` iterations in a row that improve by a share of at most `eps`.
struct Stall {
  Index patience = 0;  ///< 0 never stops
  double eps = 0;
  bool greater_is_better = false;

  bool seen_in(const std::vector<double>& values) const;
};

class RiskLogger : public Logger {
 public:
  explicit RiskLogger(Stall stall) : stall_(stall) {}
  double start(const Vector&, const Iteration& first, const Loss&) override { return first.risk; }
  double measure(const Iteration& iteration) override { return iteration.risk; }
  bool can_stop() const override { return stall_.patience > 0; }
  bool wants_stop() const override { return stall_.seen_in(values); }

 private:
  Stall stall_;
};

/// The risk, or any metric of the scores, on other rows.
class HeldOutLogger : public RiskLogger {
 public:
  using Metric = std::function<double(const Matrix& scores)>;
  struct Rows {
    std::vector<TermRows> terms;
    Targets targets;
    Vector offset;
  };
  /// What is logged: `metric` if there is one, else `loss`, else the loss being trained.
  struct Measure {
    std::shared_ptr<const Loss> loss;
    std::function<Matrix(const Matrix&)> relink;  ///< if set, gives the scores that `loss` takes
    Metric metric;
  };

  HeldOutLogger(Rows rows, Measure measure, Stall stall);
  double start(const Vector& constant, const Iteration& first, const Loss& loss) override;
  double measure(const Iteration& iteration) override;

 private:
  Matrix relinked() const { return measure_.relink ? measure_.relink(scores_) : scores_; }
  double value() const;

  Rows rows_;
  Measure measure_;
  std::unique_ptr<Loss> loss_;
  Matrix scores_;
  double total_weight_;
};

/// Time spent training, pauses left out.
class TimeLogger : public Logger {
 public:
  TimeLogger(double units_per_second, double limit) : units_(units_per_second), limit_(limit) {}
  double start(const Vector&, const Iteration&, const Loss&) override { return 0; }
  double measure(const Iteration&) override;
  void resume() override { last_ = std::chrono::steady_clock::now(); }
  bool can_stop() const override { return limit_ < infinity; }
  bool wants_stop() const override { return values.back() >= limit_; }

 private:
  double units_, limit_;
  std::chrono::steady_clock::time_point last_;
};

class IterationLogger : public Logger {
 public:
  explicit IterationLogger(Index limit) : limit_(limit) {}
  double start(const Vector&, const Iteration&, const Loss&) override { return 0; }
  double measure(const Iteration&) override { return values.back() + 1; }
  bool can_stop() const override { return true; }
  bool wants_stop() const override { return values.back() >= limit_; }

 private:
  Index limit_;
};

}  // namespace cwboost
