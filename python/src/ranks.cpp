// Running on MPI ranks. Host memory is passed by address, and the package keeps it alive.
#include "freshet/ranks.h"

#include <nanobind/stl/pair.h>

#include <bit>

#include "handles.h"

namespace freshet::python {

void bind_ranks(nb::module_& module) {
  using brook::stream;
  module.def("rank", &rank, Waits());
  module.def("ranks", &ranks, Waits());
  module.def(
      "use_communicator",
      [](uintptr_t at, size_t bytes) { detail::use_communicator(std::bit_cast<void*>(at), bytes); },
      Waits());
  module.def("own_rows", [](const stream& handle) {
    const RowRange rows = own_rows(handle);
    return std::pair(rows.begin, rows.end);
  });
  module.def(
      "upload_own",
      [](const stream& to, uintptr_t from) { read_own(to, std::bit_cast<const void*>(from)); },
      Waits());
  module.def(
      "download_own",
      [](const stream& from, uintptr_t to) { write_own(from, std::bit_cast<void*>(to)); }, Waits());
}

}  // namespace freshet::python
