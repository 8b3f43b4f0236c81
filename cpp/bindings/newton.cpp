#include "bindings/common.h"
#include "learner/curve.h"
#include "newton/lower_order.h"
#include "newton/rounds.h"
#include "penalised/calming.h"
#include "penalised/refit.h"

namespace cwboost::bindings {
namespace {

using SlopeTuple = std::tuple<Matrix, Vector, Vector, Vector>;

/// Sums that come from a Python object with the methods of `FoldRows`, such as rows on a cluster.
class PythonSums : public RowSums {
 public:
  explicit PythonSums(py::object source) : source_(share(std::move(source))) {}

  Slopes slopes(const Matrix& coefficients, const std::vector<Index>& wanted) override {
    auto [z, mass, train, test] = call<SlopeTuple>("slopes", Matrix(coefficients), wanted);
    return {std::move(z), std::move(mass), std::move(train), std::move(test)};
  }
  std::vector<Banded> grams(const Matrix& coefficients, bool by_score) override {
    return call<std::vector<Banded>>("grams", Matrix(coefficients), by_score);
  }
  bool adapt(const Matrix& coefficients, double progress, bool for_tests) override {
    return call<bool>("adapt", Matrix(coefficients), progress, for_tests);
  }
  Matrix states() const override { return call<Matrix>("states"); }

 private:
  template <class Result, class... Arguments>
  Result call(const char* method, Arguments&&... arguments) const {
    const Gil gil;
    return source_->attr(method)(std::forward<Arguments>(arguments)...).template cast<Result>();
  }

  Shared source_;
};

/// What `work` returns, on threads and without the GIL.
template <class Work>
auto computed(int threads, const Work& work, const std::function<void()>& poll = nullptr) {
  std::optional<decltype(work())> result;
  compute(threads, [&] { result.emplace(work()); }, poll);
  return std::move(*result);
}

void bind_sums(py::module_& module) {
  py::classh<RowSums>(module, "RowSums")
      .def(
          "slopes",
          [](RowSums& rows, const Matrix& coefficients, const std::vector<Index>& wanted,
             int threads) {
            auto sums = computed(threads, [&] { return rows.slopes(coefficients, wanted); });
            return SlopeTuple(std::move(sums.z), sums.mass, sums.train_risk, sums.test_risk);
          },
          "coefficients"_a, "wanted"_a, "threads"_a = 1)
      .def(
          "grams",
          [](RowSums& rows, const Matrix& coefficients, bool by_score, int threads) {
            return computed(threads, [&] { return rows.grams(coefficients, by_score); });
          },
          "coefficients"_a, "by_score"_a, "threads"_a = 1)
      .def(
          "adapt",
          [](RowSums& rows, const Matrix& coefficients, double progress, bool for_tests) {
            return computed(1, [&] { return rows.adapt(coefficients, progress, for_tests); });
          },
          "coefficients"_a, "progress"_a, "for_tests"_a)
      .def("states", &RowSums::states);
  py::classh<FoldRows, RowSums>(module, "FoldRows")
      .def(py::init([](const Loss& loss, const Targets& targets, const Vector& offset,
                       const std::vector<Resample>& folds, int threads) {
             return computed(
                 threads, [&] { return std::make_unique<FoldRows>(loss, targets, offset, folds); });
           }),
           "loss"_a, "targets"_a, "offset"_a, "folds"_a, "threads"_a = 1)
      .def(
          "focus",
          [](FoldRows& rows, Designs designs, const Designs& fixed, const Matrix& coefficients,
             int threads) {
            compute(threads, [&] { rows.focus(std::move(designs), fixed, coefficients); });
          },
          "designs"_a, "fixed"_a, "coefficients"_a, "threads"_a = 1)
      .def("restart", [](FoldRows& rows) { compute(1, [&] { rows.restart(); }); })
      .def_property_readonly("score_count", &FoldRows::score_count)
      .def_readwrite("given_floors", &FoldRows::given_floors)
      .def(
          "floors",
          [](FoldRows& rows, const Matrix& coefficients) {
            return computed(1, [&] { return rows.floors(coefficients); });
          },
          "coefficients"_a)
      .def("set_states", &FoldRows::set_states, "states"_a)
      .def(
          "scores",
          [](FoldRows& rows, const Matrix& coefficients, int threads) {
            return computed(threads, [&] { return &rows.scores(coefficients); });
          },
          "coefficients"_a, "threads"_a = 1, py::return_value_policy::reference_internal,
          "A view, which the next call changes.")
      .def(
          "derivatives",
          [](FoldRows& rows, const Matrix& coefficients, Index fold) {
            return computed(1, [&] { return rows.derivatives(coefficients, fold); });
          },
          "coefficients"_a, "fold"_a)
      .def(
          "risks_without",
          [](FoldRows& rows, const Matrix& coefficients, int threads) {
            return computed(threads, [&] { return rows.risks_without(coefficients); });
          },
          "coefficients"_a, "threads"_a = 1);
  py::classh<PythonSums, RowSums>(module, "PythonSums").def(py::init<py::object>(), "source"_a);
}

void bind_options(py::module_& module) {
  py::classh<RoundOptions>(module, "RoundOptions")
      .def(py::init<Index, double, double, double, double, Index, Index, Index, double, double>(),
           "rounds_before"_a, "damping"_a, "decay"_a, "clear_merit"_a, "parsimony"_a,
           "most_active"_a, "most_rounds"_a, "patience"_a, "least_progress"_a, "least_risk"_a);
  py::classh<SmoothingOptions>(module, "SmoothingOptions")
      .def(py::init<double, double, double, Index, double, bool>(), "bend_cost"_a,
           "roughness_cost"_a, "break_cost"_a, "most_breaks"_a, "least_rows"_a, "generous"_a);
  py::classh<CalmingOptions>(module, "CalmingOptions")
      .def(py::init<SmoothingOptions, double, double, double, double, double>(), "smoothing"_a,
           "dispersion"_a, "rows"_a, "faint"_a, "most_change"_a, "most_shift"_a);
  py::classh<RefitOptions>(module, "RefitOptions")
      .def(py::init<SmoothingOptions, double, double, double, Index, Index, Index, Index, double,
                    bool>(),
           "smoothing"_a, "dispersion"_a, "rows"_a, "least_evidence"_a, "tunings"_a,
           "steps_between"_a, "most_steps"_a, "most_active"_a, "tolerance"_a, "with_inverses"_a);
}

}  // namespace

void bind_rounds(py::module_& module) {
  bind_sums(module);
  bind_options(module);
  py::classh<FoldProblem>(module, "FoldProblem")
      .def(py::init<RowSums&, FoldRows&, bool, bool, std::vector<Term>, Matrix, Matrix>(), "rows"_a,
           "sketch"_a, "sketch_is_whole"_a, "constant_curvature"_a, "terms"_a, "priorities"_a,
           "coefficients"_a, py::keep_alive<1, 2>(), py::keep_alive<1, 3>());
  py::classh<Round>(module, "Round")
      .def_readonly("coefficients", &Round::coefficients)
      .def_readonly("train_risk", &Round::train_risk)
      .def_readonly("test_risk", &Round::test_risk);
  py::classh<RoundsResult>(module, "RoundsResult")
      .def_readonly("rounds", &RoundsResult::rounds)
      .def_readonly("coefficients", &RoundsResult::coefficients)
      .def_readonly("drops", &RoundsResult::drops);
  py::classh<RefitResult>(module, "RefitResult")
      .def_readonly("coefficients", &RefitResult::coefficients)
      .def_readonly("train_risk", &RefitResult::train_risk)
      .def_readonly("test_risk", &RefitResult::test_risk)
      .def_readonly("inverses", &RefitResult::inverses);

  module.def("step_penalty", step_penalty, "axis"_a, "ordered"_a, "by_density"_a);
  module.def("straight_line", straight_line, "axis"_a, "positions"_a);
  module.def(
      "grams",
      [](const Designs& designs, const Vector& weights, int threads) {
        for (const auto& design : designs) {
          require(design && (weights.size() == 0 || weights.size() == design->rows()),
                  "there must be one weight for each row");
        }
        return computed(threads, [&] {
          std::vector<Banded> grams(designs.size());
          parallel_for(length(designs), 20'000, [&](Index j) {
            grams[j] = designs[j]->gram(weights.size() ? weights.data() : nullptr);
          });
          return grams;
        });
      },
      "designs"_a, "weights"_a, "threads"_a);
  module.def("lower_order_part", lower_order_part, "gram"_a, "sizes"_a, "values"_a);
  module.def(
      "run_rounds",
      [](const FoldProblem& problem, const RoundOptions& options, int threads,
         const py::function& poll) {
        return computed(threads, [&] { return run_rounds(problem, options); }, [&] { poll(); });
      },
      "problem"_a, "options"_a, "threads"_a, "poll"_a);
  module.def(
      "penalised_refit",
      [](const FoldProblem& problem, const RefitOptions& options, int threads,
         const py::function& poll) {
        return computed(
            threads, [&] { return penalised_refit(problem, options); }, [&] { poll(); });
      },
      "problem"_a, "options"_a, "threads"_a, "poll"_a);
  module.def(
      "calmed",
      [](const FoldProblem& problem, const CalmingOptions& options, int threads) {
        return computed(threads, [&] { return calmed(problem, options); });
      },
      "problem"_a, "options"_a, "threads"_a);
  module.def(
      "score_tests",
      [](const FoldProblem& problem, double dispersion, int threads) {
        return computed(threads, [&] { return score_tests(problem, dispersion); });
      },
      "problem"_a, "dispersion"_a, "threads"_a);
}

}  // namespace cwboost::bindings
