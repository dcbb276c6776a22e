// The back ends of this build, and the choice among their devices.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "backend/survey.h"

namespace freshet::backend {

struct Backend {
  std::string_view name;
  // Looks at the machine on first use only. Thread-safe.
  const Survey& (*survey)();
};

// cuda, opencl, cpu, check.
std::span<const Backend> backends();

struct Choice {
  const Backend* backend;
  const DeviceEntry* entry;

  bool operator==(const Choice&) const = default;
};

// Its place among its back end's devices, and a name for it such as "cuda:1".
size_t index_of(Choice choice);
std::string id_of(Choice choice);

// The devices of a type, best first; none for any other word.
//   "cal"  those that FRESHET_BACKEND names by back end or id, or else the best there are:
//          cuda's, OpenCL's GPUs, cpu, check
//   "cpu"  cpu, or check if that is missing
//   "all"  the "cal" devices and then all others
// Under FRESHET_DEBUG, each is check alone.
// Throws Error if FRESHET_BACKEND names a back end that is unknown or has no device.
std::vector<Choice> devices_of_type(std::string_view type);

// Where streams live unless the program chooses: the "cal" device that BRT_ADAPTER numbers, or the
// "cpu" one if BRT_RUNTIME says so and FRESHET_BACKEND is not set. Throws as above.
Choice default_device();

}  // namespace freshet::backend
