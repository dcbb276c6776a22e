// The cpu back end. docs/cpu.md explains how its parts fit together.
#pragma once

#include "backend/cpu/target.h"
#include "backend/device.h"

namespace freshet::backend::cpu {

// A device whose code is made for `target`, which this machine must be able to run, and is tuned
// for caches of these sizes (see Resources).
std::unique_ptr<Device> open_device(Target target, uint64_t own_cache_bytes,
                                    uint64_t shared_cache_bytes);

}  // namespace freshet::backend::cpu
