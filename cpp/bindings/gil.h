#pragma once

#include <pybind11/pybind11.h>

#include <chrono>
#include <thread>

namespace cwboost::bindings {

inline bool python_is_exiting() {
#if PY_VERSION_HEX >= 0x030D0000
  return Py_IsFinalizing();
#else
  return _Py_IsFinalizing();
#endif
}

/// An exiting Python ends any other thread that asks for the GIL by unwinding its stack, which
/// aborts in C++. At either end of this guard's scope, such a thread sleeps for good instead.
struct ExitGuard {
  ExitGuard() { park(); }
  ~ExitGuard() { park(); }

  static void park() {
    while (python_is_exiting() && !(PyGILState_GetThisThreadState() && PyGILState_Check())) {
      std::this_thread::sleep_for(std::chrono::hours(1));
    }
  }
};

/// Holds the GIL. The engine's threads take it in no other way.
class Gil {
  ExitGuard while_taking_;
  pybind11::gil_scoped_acquire held_;
  ExitGuard while_holding_;
};

}  // namespace cwboost::bindings
