#pragma once

#include <pybind11/eigen.h>
#include <pybind11/native_enum.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <span>

#include "bindings/gil.h"
#include "common/parallel.h"

namespace cwboost::bindings {

namespace py = pybind11;
using namespace py::literals;

using Array = py::array_t<double>;

void bind_designs(py::module_& module);
void bind_losses(py::module_& module);
void bind_learners(py::module_& module);
void bind_opaque(py::module_& module);
void bind_boosting(py::module_& module);
void bind_rounds(py::module_& module);
void bind_model(py::module_& module);

/// Borrows one-dimensional arrays of any stride.
inline std::vector<Column> columns_of(const std::vector<Array>& arrays) {
  std::vector<Column> columns;
  for (const Array& array : arrays) {
    require(array.ndim() == 1 && array.strides(0) % Index{sizeof(double)} == 0,
            "a column must be a one-dimensional, aligned array");
    columns.push_back({array.data(), array.shape(0), array.strides(0) / Index{sizeof(double)}});
  }
  return columns;
}

/// Runs `body` on `threads` threads without the GIL, minding Ctrl-C and calling `report` at times.
inline void compute(int threads, const std::function<void()>& body,
                    const std::function<void()>& report = nullptr) {
  const Poll poll = [&] {
    const Gil gil;
    if (PyErr_CheckSignals() != 0) throw py::error_already_set();
    if (report) report();
  };
  if (python_is_exiting()) return with_threads(1, poll, body);
  std::exception_ptr failure;
  PyThreadState* const released = PyEval_SaveThread();
  try {
    with_threads(std::max(threads, 1), poll, body);
  } catch (...) {
    failure = std::current_exception();
  }
  const ExitGuard guard;
  PyEval_RestoreThread(released);
  if (failure) std::rethrow_exception(failure);
}

/// A Python object that any thread may copy or drop without the GIL.
using Shared = std::shared_ptr<const py::object>;

inline Shared share(py::object object) {
  return {new py::object(std::move(object)), [](const py::object* held) {
            const Gil gil;
            delete held;
          }};
}

template <class Value>
py::array_t<Value> to_array(const std::vector<Value>& values) {
  return py::array_t<Value>(length(values), values.data());
}

}  // namespace cwboost::bindings
