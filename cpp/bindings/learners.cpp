#include "bindings/common.h"
#include "learner/learner.h"
#include "learner/penalty.h"
#include "learner/row_learner.h"

namespace cwboost::bindings {
namespace {

/// Calls the methods `fit(residuals, weights)` and `predict(parameters)` of a Python object.
class PythonLearner : public RowLearner {
 public:
  explicit PythonLearner(py::object learner) : learner_(share(std::move(learner))) {}

  Vector fit(const Vector& residuals, const Vector& weights) const override {
    const py::gil_scoped_acquire gil;
    return learner_->attr("fit")(Vector(residuals), Vector(weights)).cast<Vector>();
  }

  Vector predict(const Vector& parameters) const override {
    const py::gil_scoped_acquire gil;
    return learner_->attr("predict")(Vector(parameters)).cast<Vector>();
  }

 private:
  Shared learner_;
};

}  // namespace

void bind_learners(py::module_& module) {
  module.def("difference_penalty", difference_penalty, "axis"_a, "order"_a);
  module.def("density_penalty", density_penalty, "axis"_a);
  module.def("tensor_penalty", tensor_penalty, "outer"_a, "inner"_a);

  py::classh<LearnerSpec>(module, "LearnerSpec")
      .def(py::init<std::shared_ptr<const Banded>, double, std::optional<double>, bool, Matrix, int,
                    Index, Matrix, bool>(),
           "penalty"_a = nullptr, "strength"_a = 0.0, "df"_a = py::none(), "by_level"_a = false,
           "orthogonal_to"_a = Matrix(), "monotone"_a = 0, "ordered"_a = 0, "span"_a = Matrix(),
           "pooled"_a = false)
      .def_readonly("by_level", &LearnerSpec::by_level)
      .def_readonly("monotone", &LearnerSpec::monotone)
      .def(
          "fit",
          [](const LearnerSpec& spec, const GramPtr& gram, const Matrix& z) {
            require(z.rows() == gram->size(), "z has the wrong shape");
            const auto learner = make_learner(spec, gram);
            Matrix fits = Matrix::Zero(z.rows(), z.cols());
            for (Index k = 0; k < z.cols(); ++k) {
              const Fit fit = learner->fit(z.col(k));
              fits.col(k).segment(fit.first, fit.coefficients.rows()) = fit.coefficients;
            }
            return fits;
          },
          "gram"_a.none(false), "z"_a, "The coefficients fitted to each column of z = B'Wr.")
      .def("__reduce__", [](const LearnerSpec& s) -> py::tuple {
        return py::make_tuple(py::type::of<LearnerSpec>(),
                              py::make_tuple(s.penalty, s.lambda, s.df, s.by_level, s.orthogonal_to,
                                             s.monotone, s.ordered, s.span, s.pooled));
      });

  using RowLearnerPtr = std::shared_ptr<RowLearner>;
  py::classh<RowLearner>(module, "RowLearner").def("predict", &RowLearner::predict, "parameters"_a);
  module.def(
      "python_learner",
      [](py::object learner) -> RowLearnerPtr {
        return std::make_shared<PythonLearner>(std::move(learner));
      },
      "learner"_a);
  module.def(
      "capsule_address",
      [](const py::object& capsule) {
        return reinterpret_cast<std::uintptr_t>(py::capsule(capsule).get_pointer());
      },
      "capsule"_a);
  module.def(
      "compiled_learner",
      [](std::uintptr_t fit, std::uintptr_t predict, Index parameter_count,
         CompiledLearner::Features x) -> RowLearnerPtr {
        require(fit && predict, "a compiled function is a null pointer");
        return std::make_shared<CompiledLearner>(
            reinterpret_cast<CompiledLearner::FitFunction>(fit),
            reinterpret_cast<CompiledLearner::PredictFunction>(predict), parameter_count,
            std::move(x));
      },
      "fit"_a, "predict"_a, "parameter_count"_a, "x"_a);
}

}  // namespace cwboost::bindings
