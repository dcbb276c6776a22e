// The native bases of the package's Stream, Scalar and Sharing: just what a call must look at.
#pragma once

#include <nanobind/nanobind.h>

#include <cstdint>
#include <vector>

#include "brook/detail/any_scalar.h"
#include "freshet/embedding.h"
#include "waiting.h"

namespace freshet::python {

namespace nb = nanobind;
using namespace nb::literals;  // NOLINT(google-build-using-namespace)

// Between a stream and an array of another library.
struct Link {
  bool is_handed_over = true;  // so Python must reclaim it before a call
  bool is_written = false;     // since it was reclaimed
};

struct Stream {
  brook::stream handle;
  nb::object dtype;  // equal types are one object
  uint32_t rank = 0;
  bool has_dropped_axes = false;  // by integer subscripts; the runtime keeps them, with extent 1
  bool has_hidden_axes = false;  // one of those is not among the slowest, so kernels would count it
  nb::object whole;              // of a slice, which has no link of its own
  nb::object link;
};

struct Scalar {
  AnyScalar handle;
  nb::object dtype;
};

// Of the package's own class, without calling that.
nb::object new_scalar(nb::handle type, AnyScalar value, nb::object dtype);

// NumPy's kind of number, or another letter for a struct, and the bytes of one number.
brook::detail::Component component_for(char kind, unsigned bytes);
// Slowest first.
brook::detail::Point point_at(const std::vector<long long>& coordinates);

void bind_streams(nb::module_& module);
void bind_scalars(nb::module_& module);
void bind_modules(nb::module_& module);
void bind_calls(nb::module_& module);
void bind_dlpack(nb::module_& module);
void bind_library(nb::module_& module);
void bind_ranks(nb::module_& module);
void bind_tapes(nb::module_& module);

}  // namespace freshet::python
