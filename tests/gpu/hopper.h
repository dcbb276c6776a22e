#pragma once

#include "backend/gpu/schedule/limits.h"

namespace freshet::test {

// What an H100 reports, for tests that need no device.
inline constexpr backend::gpu::schedule::Limits kHopper = {
    .compute_units = 132,
    .max_group_size = 1024,
    .max_groups = {INT32_MAX, 65535, 65535},
    .shuffle_width = 32,
    .shared_bytes = 48 << 10,
    .parameter_bytes = 4096,
    .has_raw_pointers = true,
    .has_doubles = true,
    .has_device_fence = true,
    .is_nvidia = true,
};

}  // namespace freshet::test
