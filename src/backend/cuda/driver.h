// NVIDIA GPUs, through the CUDA driver API.
#pragma once

#include <vector>

#include "backend/vendor/offer.h"

namespace freshet::backend::cuda {

// Those that an installed NVRTC can serve, in CUDA's order. Throws Error if there are none, saying
// what to install.
std::vector<vendor::Offer> find_devices();

}  // namespace freshet::backend::cuda
