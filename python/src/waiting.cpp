#include "waiting.h"

#include <string_view>
#include <utility>

namespace freshet::python {
namespace {

namespace nb = nanobind;

thread_local const std::string* line_of_wait = nullptr;

void check_signals() {
  const nb::gil_scoped_acquire gil;
  if (PyErr_CheckSignals() != 0) throw nb::python_error();
}

}  // namespace

Waiting::Waiting()
    : line_(embedding::is_profiled() ? current_line() : ""),
      outer_line_(std::exchange(line_of_wait, &line_)),
      interruptible_(check_signals) {}

Waiting::~Waiting() { line_of_wait = outer_line_; }

std::string current_line() {
  if (line_of_wait != nullptr) return *line_of_wait;
  if (Py_IsInitialized() == 0 || PyGILState_Check() == 0) return {};
  // A collection could free a stream, whose device this thread may have locked.
  const bool collects = PyGC_Disable() != 0;
  std::string line;
  nb::object frame = nb::borrow(reinterpret_cast<PyObject*>(PyEval_GetFrame()));
  for (; frame && !frame.is_none() && line.empty(); frame = frame.attr("f_back")) {
    const nb::str package(frame.attr("f_globals").attr("get")("__package__"));
    if (std::string_view(package.c_str()) == "freshet") continue;
    const nb::str place =
        nb::str("{}:{}").format(frame.attr("f_code").attr("co_filename"), frame.attr("f_lineno"));
    line = nb::bytes(place.attr("encode")("utf-8", "replace")).c_str();
  }
  if (collects) PyGC_Enable();
  return line;
}

}  // namespace freshet::python
