// The OpenCL devices of this machine, and what they say of themselves.
#pragma once

#include <string>
#include <vector>

#include "backend/gpu/schedule/limits.h"
#include "backend/opencl/api.h"

namespace freshet::backend::opencl {

// Those of every platform that can run our kernels, GPUs first. Throws Error if there are none,
// saying what to install.
std::vector<cl_device_id> usable_devices();
// What may be keeping a GPU from being among them, in sentences.
std::string advice_for_gpus();

bool is_gpu(cl_device_id device);
std::string name_of(cl_device_id device);
std::string details_of(cl_device_id device);
// Changes whenever the device's compiler might.
std::string toolchain_of(cl_device_id device);
gpu::schedule::Limits limits_of(cl_device_id device);

}  // namespace freshet::backend::opencl
