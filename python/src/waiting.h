// Letting go of the GIL.
#pragma once

#include <nanobind/nanobind.h>

#include <string>

#include "freshet/embedding.h"

namespace freshet::python {

// While one exists other threads run, and Ctrl-C ends a wait. No Python object may be touched.
class Waiting {
 public:
  Waiting();
  ~Waiting();
  Waiting(const Waiting&) = delete;
  Waiting& operator=(const Waiting&) = delete;

 private:
  std::string line_;  // for the profile
  const std::string* outer_line_;
  nanobind::gil_scoped_release release_;
  embedding::Interruptible interruptible_;
};

using Waits = nanobind::call_guard<Waiting>;

// "file:line" of the innermost frame outside the package. It needs the GIL, or else a Waiting.
std::string current_line();

}  // namespace freshet::python
