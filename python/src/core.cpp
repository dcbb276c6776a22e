// freshet._core. Nothing in it is for users: it trusts the package to have checked its arguments.
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <tuple>

#include "brook/Device.h"
#include "freshet/measure.h"
#include "freshet/nans.h"
#include "freshet/stats.h"
#include "freshet/timer.h"
#include "handles.h"

namespace freshet::python {
namespace {

void raise_in_python(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Exception& error) {
    const bool is_of_file = dynamic_cast<const FileError*>(&error) != nullptr;
    const nb::object type =
        nb::module_::import_("freshet._errors").attr(is_of_file ? "FileError" : "Error");
    PyErr_Format(type.ptr(), "%s", error.what());
  }
}

void bind_devices(nb::module_& module) {
  module.def("find_devices", [](const char* type) {
    std::vector<unsigned> numbers(brook::detail::find_devices(type, nullptr, 0));
    brook::detail::find_devices(type, numbers.data(), numbers.size());
    return numbers;
  });
  module.def("device_info", [](unsigned number) {
    const brook::detail::DeviceInfo info = brook::detail::device_info(number);
    return std::tuple(info.backend, info.name, info.is_gpu, brook::Device(number).index());
  });
  module.def("current_device", &brook::detail::current_device);
  module.def("use_device", &brook::detail::use_device);
  module.def("open_device", &embedding::open_device, nb::call_guard<nb::gil_scoped_release>());
  module.def("begin_preparing", &embedding::begin_preparing);
  module.def("end_preparing", &embedding::end_preparing);
  module.def("device_of", &embedding::device_of);
  module.def("let_roam", &detail::let_roam);
  module.def("finish", &brook::finish, Waits());
}

void bind_instruments(nb::module_& module) {
  module.def("stats", [] {
    const Stats now = stats();
    nb::dict all;
#define FRESHET_COUNTER(name) all[#name] = now.name
    FRESHET_COUNTER(calls);
    FRESHET_COUNTER(launches);
    FRESHET_COUNTER(compiles);
    FRESHET_COUNTER(bytes_uploaded);
    FRESHET_COUNTER(bytes_downloaded);
    FRESHET_COUNTER(bytes_stored);
    FRESHET_COUNTER(transfers);
    FRESHET_COUNTER(device_allocations);
    FRESHET_COUNTER(peak_device_bytes);
    FRESHET_COUNTER(plans_made);
    FRESHET_COUNTER(plans_replayed);
    FRESHET_COUNTER(calls_fused);
    FRESHET_COUNTER(calls_swept);
    FRESHET_COUNTER(calls_inlined);
    FRESHET_COUNTER(calls_recomputed);
    FRESHET_COUNTER(calls_lifted);
    FRESHET_COUNTER(calls_factored);
    FRESHET_COUNTER(calls_in_rows);
    FRESHET_COUNTER(calls_restricted);
    FRESHET_COUNTER(calls_chained);
    FRESHET_COUNTER(merges_failed);
    FRESHET_COUNTER(calls_replayed);
    FRESHET_COUNTER(calls_run_ahead);
    FRESHET_COUNTER(exchanges);
    FRESHET_COUNTER(bytes_exchanged);
#undef FRESHET_COUNTER
    return all;
  });
  nb::class_<Timer>(module, "Timer").def(nb::init<>()).def("seconds", &Timer::seconds, Waits());
  module.def(
      "find_nans",
      [](bool nans, bool infinities) {
        find_nans(!nans ? Seek::Nothing : infinities ? Seek::NansAndInfinities : Seek::NansOnly);
      },
      Waits());
  module.def("start_profile", &embedding::start_profile);
  module.def("profile_report", &embedding::profile_report, Waits());
}

}  // namespace
}  // namespace freshet::python

NB_MODULE(_core, module) {
  namespace python = freshet::python;
  freshet::embedding::begin(python::current_line);
  // Streams and kernels in a program's globals may well outlive the module.
  nanobind::set_leak_warnings(false);
  nanobind::register_exception_translator(python::raise_in_python);
  module.attr("version") = FRESHET_VERSION;
  python::bind_devices(module);
  python::bind_instruments(module);
  python::bind_streams(module);
  python::bind_scalars(module);
  python::bind_modules(module);
  python::bind_calls(module);
  python::bind_dlpack(module);
  python::bind_library(module);
  python::bind_ranks(module);
  python::bind_tapes(module);
}
