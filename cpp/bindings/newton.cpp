#include "bindings/common.h"
#include "newton/additive_part.h"
#include "newton/fold_rows.h"
#include "newton/rounds.h"

namespace cwboost::bindings {
namespace {

using SlopeTuple = std::tuple<Matrix, Vector, Vector>;

/// Sums that come from a Python object with the methods of `FoldRows`, such as rows on a cluster.
class PythonSums : public RowSums {
 public:
  explicit PythonSums(py::object source) : source_(share(std::move(source))) {}

  Slopes slopes(const Matrix& coefficients) override {
    auto [z, train, test] = call<SlopeTuple>("slopes", Matrix(coefficients));
    require(z.rows() == coefficients.rows() && z.cols() == coefficients.cols() &&
                train.size() == test.size(),
            "the slopes have the wrong shape");
    return {std::move(z), std::move(train), std::move(test)};
  }
  std::vector<Banded> grams(const Matrix& coefficients) override {
    return call<std::vector<Banded>>("grams", Matrix(coefficients));
  }
  std::vector<Matrix> curvatures(const Matrix& coefficients, const Matrix& directions,
                                 const Active& active) override {
    return call<std::vector<Matrix>>("curvatures", Matrix(coefficients), Matrix(directions),
                                     active);
  }

  Vector noise(const Matrix& coefficients) override {
    return call<Vector>("noise", Matrix(coefficients));
  }
  bool adapt(const Matrix& coefficients, double progress) override {
    return call<bool>("adapt", Matrix(coefficients), progress);
  }
  Matrix states() const override { return call<Matrix>("states"); }
  void set_states(const Matrix& states) override {
    call<std::monostate>("set_states", Matrix(states));
  }

 private:
  template <class Result, class... Arguments>
  Result call(const char* method, Arguments&&... arguments) const {
    const py::gil_scoped_acquire gil;
    return source_->attr(method)(std::forward<Arguments>(arguments)...).template cast<Result>();
  }

  Shared source_;
};

void bind_sums(py::module_& module) {
  using Release = py::call_guard<py::gil_scoped_release>;
  py::classh<RowSums>(module, "RowSums")
      .def(
          "slopes",
          [](RowSums& rows, const Matrix& coefficients) {
            auto slopes = rows.slopes(coefficients);
            return SlopeTuple(std::move(slopes.z), slopes.train_risk, slopes.test_risk);
          },
          "coefficients"_a, Release())
      .def_property("states", &RowSums::states, &RowSums::set_states)
      .def("adapt", &RowSums::adapt, "coefficients"_a, "progress"_a, Release())
      .def("noise", &RowSums::noise, "coefficients"_a, Release())
      .def("grams", &RowSums::grams, "coefficients"_a, Release())
      .def("curvatures", &RowSums::curvatures, "coefficients"_a, "directions"_a, "active"_a,
           Release());
  py::classh<FoldRows, RowSums>(module, "FoldRows")
      .def(py::init<Designs, const Loss&, const Targets&, const Vector&,
                    const std::vector<Resample>&>(),
           "designs"_a, "loss"_a, "targets"_a, "offset"_a, "folds"_a, Release())
      .def("add_fixed", &FoldRows::add_fixed, "designs"_a, "coefficients"_a, Release())
      .def("held_out_scores", &FoldRows::held_out_scores, "coefficients"_a, Release());
  py::classh<PythonSums, RowSums>(module, "PythonSums").def(py::init<py::object>(), "source"_a);
}

}  // namespace

void bind_rounds(py::module_& module) {
  bind_sums(module);
  py::classh<MenuSpec>(module, "MenuSpec")
      .def(py::init<std::shared_ptr<const Banded>, std::vector<double>, Matrix, int, Index,
                    double>(),
           "penalty"_a, "dfs"_a, "plain"_a = Matrix(), "monotone"_a = 0, "ordered"_a = 0,
           "priority"_a = 1.0);
  py::classh<RoundOptions>(module, "RoundOptions")
      .def(py::init<Index, bool, bool, Index, double, double>(), "scores"_a, "constant_curvature"_a,
           "refit"_a, "rounds_before"_a, "damping"_a, "decay"_a);
  py::classh<Round>(module, "Round")
      .def_readonly("coefficients", &Round::coefficients)
      .def_readonly("drops", &Round::drops)
      .def_readonly("train_risk", &Round::train_risk)
      .def_readonly("test_risk", &Round::test_risk);
  py::classh<RoundsResult>(module, "RoundsResult")
      .def_readonly("rounds", &RoundsResult::rounds)
      .def_readonly("fold_coefficients", &RoundsResult::fold_coefficients);

  module.def("additive_part", additive_part, "gram"_a, "inner"_a, "surfaces"_a);
  module.def(
      "run_rounds",
      [](RowSums& rows, const std::vector<MenuSpec>& menus, const Matrix& coefficients,
         const RoundOptions& options, int threads, const py::function& poll) {
        RoundsResult result;
        compute(
            threads, [&] { result = run_rounds(rows, menus, coefficients, options); },
            [&] { poll(); });
        return result;
      },
      "rows"_a, "menus"_a, "coefficients"_a, "options"_a, "threads"_a, "poll"_a);
  module.def(
      "surprises",
      [](RowSums& rows, const std::vector<MenuSpec>& menus, const Matrix& coefficients,
         const RoundOptions& options, int threads) {
        Vector result;
        compute(threads, [&] { result = surprises(rows, menus, coefficients, options); });
        return result;
      },
      "rows"_a, "menus"_a, "coefficients"_a, "options"_a, "threads"_a);
}

}  // namespace cwboost::bindings
