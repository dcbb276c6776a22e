// What a back end finds on this machine.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "backend/device.h"

namespace freshet::backend {

struct DeviceEntry {
  std::string name;     // as its maker calls it
  std::string details;  // memory, cores and the like, in one line
  bool is_gpu = false;
  std::function<std::unique_ptr<Device>()> open;  // may throw Error
};

struct Survey {
  std::vector<DeviceEntry> devices;
  std::string absence;  // if there are none, or a GPU seems missing: why, and what to install
};

// Each is cheap, opens no device and never throws. A back end that was left out of the build
// still has its function, and says so.
Survey survey_cuda();
Survey survey_opencl();
Survey survey_cpu();
Survey survey_check();

}  // namespace freshet::backend
