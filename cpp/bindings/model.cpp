#include "bindings/common.h"
#include "model/path.h"
#include "model/predictor.h"

namespace cwboost::bindings {

void bind_model(py::module_& module) {
  py::classh<Path>(module, "Path")
      .def_property_readonly("iterations", &Path::iterations)
      .def_property_readonly("last_risk", [](const Path& path) { return path.risk.back(); })
      .def("arrays", [](const Path& path) {
        return py::dict("start"_a = Vector(path.start), "risk"_a = to_array(path.risk),
                        "state"_a = to_array(path.state), "step_end"_a = to_array(path.step_end),
                        "selected_term"_a = to_array(path.selected_term),
                        "selected_first"_a = to_array(path.selected_first),
                        "term"_a = to_array(path.term), "first"_a = to_array(path.first),
                        "value_end"_a = to_array(path.value_end), "drop"_a = to_array(path.drop),
                        "values"_a = to_array(path.values));
      });

  using TermTuple = std::tuple<std::vector<Predictor::Input>, Matrix, Index>;
  py::classh<Predictor>(module, "Predictor")
      .def(py::init([](const std::vector<TermTuple>& tuples) {
             std::vector<Predictor::Term> terms;
             for (const auto& [inputs, coefficients, group] : tuples)
               terms.push_back({inputs, coefficients, group});
             return Predictor(terms);
           }),
           "terms"_a)
      .def(
          "add_to",
          [](const Predictor& predictor, const std::vector<Array>& arrays, bool by_group,
             MatrixSpan out, int threads) {
            const auto columns = columns_of(arrays);
            compute(threads, [&] { predictor.add_to(columns, by_group, out); });
          },
          "columns"_a, "by_group"_a, "out"_a, "threads"_a);
}

}  // namespace cwboost::bindings
