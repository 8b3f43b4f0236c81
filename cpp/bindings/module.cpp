#include "bindings/common.h"
#include "common/crew.h"
#include "common/limits.h"

// By this symbol threadpoolctl tells the engine from other libraries named _core.
extern "C" PYBIND11_EXPORT void cwboost_engine() {}

PYBIND11_MODULE(_core, module) {
  using namespace cwboost;
  module.doc() = "The engine. Its interface is private to the package.";
  module.def("use_cores", Crew::use_cores, pybind11::arg("cores"));
  module.attr("MAX_DEGREE") = limits::degree;
  module.attr("MAX_KNOTS") = limits::knots;
  module.attr("MAX_DENSE_COLUMNS") = limits::dense_columns;
  module.attr("MAX_COEFFICIENTS") = limits::coefficients;
  module.attr("MAX_ITERATIONS") = limits::iterations;
  bindings::bind_designs(module);
  bindings::bind_losses(module);
  bindings::bind_learners(module);
  bindings::bind_opaque(module);
  bindings::bind_model(module);
  bindings::bind_boosting(module);
  bindings::bind_rounds(module);
}
