#include "bindings/common.h"
#include "learner/learner.h"
#include "learner/penalty.h"

namespace cwboost::bindings {

void bind_learners(py::module_& module) {
  module.def("difference_penalty", difference_penalty, "axis"_a, "order"_a);
  module.def("tensor_penalty", tensor_penalty, "outer"_a, "inner"_a);

  py::classh<Ladder>(module, "Ladder")
      .def(py::init<std::vector<double>, Matrix, Vector, std::shared_ptr<const Banded>, bool>(),
           "dfs"_a, "plain"_a = Matrix(), "positions"_a = Vector(), "finish"_a = nullptr,
           "droppable"_a = false);
  py::classh<LearnerSpec>(module, "LearnerSpec")
      .def(py::init<std::shared_ptr<const Banded>, double, std::optional<double>, bool, Matrix, int,
                    Index, Matrix, bool>(),
           "penalty"_a = nullptr, "strength"_a = 0.0, "df"_a = py::none(), "by_level"_a = false,
           "orthogonal_to"_a = Matrix(), "monotone"_a = 0, "ordered"_a = 0, "span"_a = Matrix(),
           "pooled"_a = false)
      .def(
          "tuned",
          [](LearnerSpec spec, Ladder ladder) {
            spec.ladder = std::move(ladder);
            return spec;
          },
          "ladder"_a, "A copy whose smoothness the solver chooses.")
      .def(
          "unconstrained",
          [](LearnerSpec spec) {
            spec.by_level = false;
            spec.monotone = spec.ordered = 0;
            return spec;
          },
          "A copy that fits all coefficients at once, in any order.")
      .def_property_readonly("penalised",
                             [](const LearnerSpec& spec) { return spec.penalty || spec.pooled; })
      .def_property_readonly(
          "droppable",
          [](const LearnerSpec& spec) { return spec.ladder && spec.ladder->droppable; })
      .def_readonly("by_level", &LearnerSpec::by_level)
      .def_readonly("pooled", &LearnerSpec::pooled)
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
}

}  // namespace cwboost::bindings
