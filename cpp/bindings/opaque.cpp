#include "bindings/common.h"
#include "learner/row_learner.h"

namespace cwboost::bindings {
namespace {

/// Calls the methods `fit(residuals, weights)` and `predict(fit)` of a Python object.
class PythonLearner : public RowLearner {
 public:
  explicit PythonLearner(py::object learner) : learner_(share(std::move(learner))) {}

  std::string fit(const Vector& residuals, const Vector& weights) const override {
    const Gil gil;
    return learner_->attr("fit")(Vector(residuals), Vector(weights)).cast<std::string>();
  }

  Vector predict(const std::string& fit) const override {
    const Gil gil;
    return learner_->attr("predict")(py::bytes(fit)).cast<Vector>();
  }

 private:
  Shared learner_;
};

}  // namespace

void bind_opaque(py::module_& module) {
  using RowLearnerPtr = std::shared_ptr<RowLearner>;
  py::classh<RowLearner>(module, "RowLearner")
      .def(
          "predict",
          [](const RowLearner& learner, const py::bytes& fit) { return learner.predict(fit); },
          "fit"_a);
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
