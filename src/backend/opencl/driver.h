// Any vendor's devices, through OpenCL 1.2.
#pragma once

#include <vector>

#include "backend/vendor/offer.h"

namespace freshet::backend::opencl {

// Those of every platform, GPUs first. Throws Error if there are none, saying what to install.
std::vector<vendor::Offer> find_devices();

}  // namespace freshet::backend::opencl
