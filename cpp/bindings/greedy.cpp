#include "bindings/common.h"
#include "greedy/product_traces.h"
#include "greedy/resample.h"

namespace cwboost::bindings {
namespace {

using LoggerPtr = std::shared_ptr<Logger>;
using LossPtr = std::shared_ptr<const Loss>;

template <class Result>
std::function<Result(const Matrix&)> of_scores(const std::optional<py::function>& function) {
  if (!function) return nullptr;
  return [shared = share(*function)](const Matrix& scores) {
    const Gil gil;
    return (*shared)(Matrix(scores)).template cast<Result>();
  };
}

void bind_loggers(py::module_& module) {
  py::classh<Stall>(module, "Stall")
      .def(py::init<Index, double, bool>(), "patience"_a, "eps"_a, "greater_is_better"_a);
  py::classh<Logger>(module, "Logger")
      .def_property(
          "values", [](const Logger& logger) { return to_array(logger.values); },
          [](Logger& logger, std::vector<double> values) {
            require(!values.empty(), "a log has at least its start");
            logger.values = std::move(values);
          })
      .def_property_readonly(
          "last", [](const Logger& logger) { return logger.values.at(logger.values.size() - 1); });
  module.def(
      "risk_logger", [](Stall stall) -> LoggerPtr { return std::make_shared<RiskLogger>(stall); },
      "stall"_a);
  module.def(
      "time_logger",
      [](double units, double limit) -> LoggerPtr {
        return std::make_shared<TimeLogger>(units, limit);
      },
      "units_per_second"_a, "limit"_a);
  module.def(
      "iteration_logger",
      [](Index limit) -> LoggerPtr { return std::make_shared<IterationLogger>(limit); }, "limit"_a);
  module.def(
      "held_out_logger",
      [](std::vector<TermRows> terms, Targets targets, Vector offset, std::optional<LossPtr> loss,
         const std::optional<py::function>& relink, const std::optional<py::function>& metric,
         Stall stall) -> LoggerPtr {
        return std::make_shared<HeldOutLogger>(
            HeldOutLogger::Rows{std::move(terms), std::move(targets), std::move(offset)},
            HeldOutLogger::Measure{loss.value_or(nullptr), of_scores<Matrix>(relink),
                                   of_scores<double>(metric)},
            stall);
      },
      "terms"_a, "targets"_a, "offset"_a, "loss"_a, "relink"_a, "metric"_a, "stall"_a);
}

void bind_paths(py::module_& module) {
  using Steps = std::vector<std::tuple<Index, Matrix, double>>;
  module.def(
      "write_path",
      [](const Vector& start, const std::vector<std::tuple<Steps, Index, double, double>>& all) {
        Path path;
        path.start = start;
        for (const auto& [steps, selected, risk, state] : all) {
          Iteration iteration{{}, selected, 0, risk, state};
          for (const auto& [term, values, drop] : steps)
            iteration.steps.push_back({term, {0, values}, drop});
          path.append(iteration);
        }
        return path;
      },
      "start"_a, "iterations"_a);
  module.def(
      "opaque_fits",
      [](const Path& path) {
        std::map<Index, std::vector<py::bytes>> fits;
        for (const auto& [term, own] : path.opaque_fits) fits[term].assign(own.begin(), own.end());
        return fits;
      },
      "path"_a);
}

void bind_problem(py::module_& module) {
  py::classh<TermRows>(module, "TermRows")
      .def(py::init([](std::shared_ptr<const Design> design) { return TermRows{design, nullptr}; }),
           "design"_a.none(false))
      .def(py::init(
               [](std::shared_ptr<const RowLearner> opaque) { return TermRows{nullptr, opaque}; }),
           "opaque"_a.none(false));
  py::classh<Term>(module, "Term")
      .def(py::init<TermRows, LearnerSpec, bool>(), "rows"_a, "spec"_a, "mandatory"_a);
  py::native_enum<StepRule>(module, "StepRule", "enum.Enum")
      .value("auto", StepRule::automatic)
      .value("line_search", StepRule::line_search)
      .value("fixed", StepRule::fixed)
      .finalize();
  py::classh<BoostOptions>(module, "BoostOptions")
      .def(py::init<double, StepRule, double, Index>(), "learning_rate"_a, "step"_a, "momentum"_a,
           "patience"_a);
  py::classh<Problem>(module, "Problem")
      .def(py::init<std::vector<Term>, LossPtr, Targets, Vector, BoostOptions>(), "terms"_a,
           "loss"_a.none(false), "targets"_a, "offset"_a, "options"_a);
  py::classh<Resample>(module, "Resample")
      .def(py::init<Vector, RowIndices>(), "weights"_a, "test"_a);
}

void bind_refits(py::module_& module) {
  using Draws = std::vector<std::tuple<Vector, RowIndices, Matrix>>;
  py::classh<Refits>(module, "Refits")
      .def(py::init([](const Booster& whole, const Draws& tuples, Index most_learners) {
             std::vector<Refits::Draw> draws;
             for (const auto& [weights, test, y] : tuples) draws.push_back({{weights, test}, y});
             return Refits(whole, std::move(draws), most_learners);
           }),
           "whole"_a, "draws"_a, "most_learners"_a, py::keep_alive<1, 2>())
      .def(
          "train",
          [](Refits& refits, Index until, bool pause, int threads, const py::function& poll) {
            std::vector<Refits::Result> trained;
            compute(threads, [&] { trained = refits.train(until, pause); }, [&] { poll(); });
            std::vector<std::pair<Path, py::array_t<double>>> results;
            for (auto& one : trained)
              results.emplace_back(std::move(one.path), to_array(one.test_risk));
            return results;
          },
          "until"_a, "pause"_a, "threads"_a, "poll"_a);
}

}  // namespace

void bind_boosting(py::module_& module) {
  bind_paths(module);
  bind_problem(module);
  bind_loggers(module);
  module.def(
      "product_traces",
      [](const std::vector<Matrix>& left, const std::vector<Matrix>& right, const RowIndices& order,
         int threads) {
        Vector traces;
        compute(threads, [&] { traces = product_traces(left, right, order); });
        return traces;
      },
      "left"_a, "right"_a, "order"_a, "threads"_a);
  py::native_enum<Booster::Stop>(module, "Stop", "enum.Enum")
      .value("never", Booster::Stop::never)
      .value("any", Booster::Stop::any)
      .value("all", Booster::Stop::all)
      .finalize();

  py::classh<Booster>(module, "Booster")
      .def(py::init([](const Problem& problem, const Booster::Loggers& loggers, int threads) {
             std::unique_ptr<Booster> booster;
             compute(threads, [&] { booster = std::make_unique<Booster>(problem, loggers); });
             return booster;
           }),
           "problem"_a, "loggers"_a, "threads"_a)
      .def_property_readonly("path", &Booster::path)
      .def_property_readonly("intact", &Booster::intact)
      .def(
          "train",
          [](Booster& booster, Index until, Booster::Stop stop, int threads,
             const py::function& report) {
            bool stopped = false;
            compute(
                threads, [&] { stopped = booster.train(until, stop); },
                [&] { report(booster.path().iterations()); });
            return stopped;
          },
          "until"_a, "stop"_a, "threads"_a, "report"_a);
  bind_refits(module);
}

}  // namespace cwboost::bindings
