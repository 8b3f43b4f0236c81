#pragma once

#include "greedy/descent.h"
#include "greedy/loggers.h"

namespace cwboost {

/// The boosting loop: select, step, log, stop.
class Booster {
 public:
  enum class Stop { never, any, all };
  using Loggers = std::vector<std::shared_ptr<Logger>>;

  Booster(Problem problem, Loggers loggers);
  /// The same problem under other weights, and with other targets unless `y` is empty.
  Booster(const Booster& whole, const Vector& weights, const Matrix& y, Loggers loggers);

  /// Goes on to iteration `until`, unless the loggers stop it first; returns whether they did.
  /// The path does not depend on how training is split into calls.
  bool train(Index until, Stop stop);

  const Problem& problem() const { return problem_; }
  const Path& path() const { return path_; }
  /// False after an exception in mid-iteration. The path is still good, but cannot be continued.
  bool intact() const { return intact_; }

 private:
  void start();
  void iterate();
  bool stopped(Stop stop) const;
  void check_progress(const Iteration& iteration) const;
  Setting setting() { return {problem_, learners_, *loss_, path_}; }

  Problem problem_;
  Learners learners_;
  Loggers loggers_;
  std::unique_ptr<Loss> loss_;
  Path path_;
  std::unique_ptr<Descent> descent_;
  const Logger* momentum_watch_ = nullptr;  // while the hybrid is still accelerating
  bool intact_ = true;
};

}  // namespace cwboost
