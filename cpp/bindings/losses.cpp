#include "loss/losses.h"

#include <pybind11/native_enum.h>

#include "bindings/common.h"

namespace cwboost::bindings {
namespace {

/// Calls `function(y, f, risk, descent, curvature)`, whose last three arguments say what is wanted
/// and which returns those three for each row, unweighted.
class PythonLoss : public Loss {
 public:
  PythonLoss(py::object function, py::object init)
      : function_(share(std::move(function))), init_(share(std::move(init))) {}
  Traits traits() const override { return {.additive = false}; }

  double evaluate(const Evaluation& request) const override {
    using Span = Eigen::Map<Vector>;
    const Index rows = request.rows;
    const Gil gil;
    const py::tuple parts =
        (*function_)(Array(rows, targets().y->data()), Array(rows, request.scores), request.risk,
                     request.descent != nullptr, request.curvature != nullptr);
    const auto weighted = [&](int part) -> Vector {
      const auto values = parts[part].cast<Vector>();
      require(values.size() == rows, "a custom loss must give one value for each row");
      const Vector& weights = targets().weights;
      if (!weights.size()) return values;
      return (weights.array() > 0).select(values.cwiseProduct(weights), 0);
    };
    if (request.descent) Span(request.descent, rows) = weighted(1);
    if (request.curvature) Span(request.curvature, rows) = weighted(2);
    return request.risk ? weighted(0).sum() : 0;
  }

  Vector start(const Vector& offset) const override {
    if (offset.size() || targets().weights.size()) return Loss::start(offset);
    return Vector::Constant(1, guess());
  }

 protected:
  std::unique_ptr<Loss> copy() const override { return std::make_unique<PythonLoss>(*this); }

  double guess() const override {
    const Vector weights = targets().all_weights();
    std::vector<double> used;
    for (Index i = 0; i < weights.size(); ++i) {
      if (weights[i] > 0) used.push_back((*targets().y)(i, 0));
    }
    const Gil gil;
    return (*init_)(to_array(used)).cast<double>();
  }

 private:
  Shared function_, init_;
};

std::unique_ptr<Loss> bind_for(const Loss& loss, const Targets& targets, const Matrix& scores) {
  auto bound = loss.bind(targets);
  require(scores.rows() == targets.rows() && scores.cols() == bound->traits().scores,
          "the scores have the wrong shape");
  return bound;
}

}  // namespace

void bind_losses(py::module_& module) {
  py::classh<Targets>(module, "Targets")
      .def(py::init([](Matrix y, Vector weights) {
             require(y.size() > 0, "there must be targets");
             require(weights.size() == 0 || weights.size() == y.rows(),
                     "there must be one weight for each row");
             return Targets{std::make_shared<Matrix>(std::move(y)), std::move(weights)};
           }),
           "y"_a, "weights"_a);

  py::classh<Loss>(module, "Loss")
      .def_property_readonly("exact_curvature",
                             [](const Loss& loss) { return loss.traits().exact_curvature; })
      .def_property_readonly("has_intercept",
                             [](const Loss& loss) { return loss.traits().intercept; })
      .def(
          "best_state",
          [](const Loss& loss, const Targets& targets, const Matrix& scores) {
            const auto bound = bind_for(loss, targets, scores);
            bound->adapt(scores, 0);
            return bound->state;
          },
          "targets"_a, "scores"_a, "The state, such as a dispersion, as estimated at the scores.")
      .def(
          "baseline",
          [](const Loss& loss, const Targets& targets, const Matrix& scores) {
            return bind_for(loss, targets, scores)->baseline(scores.col(0));
          },
          "targets"_a, "scores"_a)
      .def(
          "start",
          [](const Loss& loss, const Targets& targets, const Vector& offset) {
            require(offset.size() == 0 || offset.size() == targets.rows(),
                    "there must be one offset for each row");
            return loss.bind(targets)->start(offset);
          },
          "targets"_a, "offset"_a)
      .def(
          "evaluate",
          [](const Loss& loss, const Targets& targets, const Matrix& scores,
             std::optional<double> state) {
            const auto bound = bind_for(loss, targets, scores);
            const Index rows = targets.rows();
            if (state) bound->state = *state;
            Matrix descent(rows, scores.cols()), curvature(rows, scores.cols());
            const double risk =
                bound->evaluate({0, rows, rows, scores.data(), descent.data(), curvature.data()});
            return std::tuple(risk + bound->constant(), descent, curvature);
          },
          "targets"_a, "scores"_a, "state"_a = py::none(),
          "The summed risk, the weighted negative gradient and the weighted curvature.");

  py::native_enum<losses::Ties>(module, "Ties", "enum.Enum")
      .value("breslow", losses::Ties::breslow)
      .value("efron", losses::Ties::efron)
      .finalize();
  py::native_enum<losses::AftFamily>(module, "AftFamily", "enum.Enum")
      .value("weibull", losses::AftFamily::weibull)
      .value("lognormal", losses::AftFamily::lognormal)
      .value("loglogistic", losses::AftFamily::loglogistic)
      .finalize();
  py::native_enum<losses::Family>(module, "Family", "enum.Enum")
      .value("normal", losses::Family::normal)
      .value("student", losses::Family::student)
      .value("gamma", losses::Family::gamma)
      .value("hurdle_gamma", losses::Family::hurdle_gamma)
      .value("beta", losses::Family::beta)
      .value("negative_binomial", losses::Family::negative_binomial)
      .value("zero_inflated_poisson", losses::Family::zero_inflated_poisson)
      .finalize();

  module.def("quadratic_loss", losses::quadratic);
  module.def("log_quadratic_loss", losses::log_quadratic);
  module.def("poisson_loss", losses::poisson);
  module.def("binomial_loss", losses::binomial);
  module.def("tweedie_loss", losses::tweedie, "power"_a);
  module.def("gamma_loss", losses::gamma);
  module.def("negative_binomial_loss", losses::negative_binomial);
  module.def("quantile_loss", losses::quantile, "levels"_a, "smooth"_a);
  module.def("absolute_loss", losses::absolute, "smooth"_a);
  module.def("huber_loss", losses::huber, "delta"_a);
  module.def("expectile_loss", losses::expectile, "level"_a);
  module.def("multinomial_loss", losses::multinomial, "classes"_a);
  module.def("ordinal_loss", losses::ordinal, "grades"_a);
  module.def("cox_loss", losses::cox, "ties"_a);
  module.def("aft_loss", losses::aft, "family"_a);
  module.def("parameter_loss", losses::parameter, "family"_a, "position"_a);
  module.def("functional_loss", losses::functional, "basis"_a, "quadrature"_a);
  module.def(
      "compiled_loss",
      [](std::uintptr_t loss, std::uintptr_t gradient, std::uintptr_t hessian) {
        require(loss && gradient, "a compiled function is a null pointer");
        return losses::compiled(reinterpret_cast<losses::ScalarFunction>(loss),
                                reinterpret_cast<losses::ScalarFunction>(gradient),
                                reinterpret_cast<losses::ScalarFunction>(hessian));
      },
      "loss"_a, "gradient"_a, "hessian"_a);
  module.def(
      "python_loss",
      [](py::object function, py::object init) -> losses::LossPtr {
        return std::make_shared<PythonLoss>(std::move(function), std::move(init));
      },
      "function"_a, "init"_a);
}

}  // namespace cwboost::bindings
