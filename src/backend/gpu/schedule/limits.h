#pragma once

#include <array>
#include <cstdint>

namespace freshet::backend::gpu::schedule {

// What a GPU reports about itself.
struct Limits {
  uint32_t compute_units = 1;
  uint32_t max_group_size = 1;
  std::array<uint32_t, 3> max_groups = {1, 1, 1};
  // Threads that can exchange registers directly; 0 if they must go through shared memory.
  uint32_t shuffle_width = 0;
  uint32_t shared_bytes = 0;             // for one group
  uint32_t shared_bytes_on_request = 0;  // if a kernel can ask for more than that
  uint64_t private_bytes = 0;    // for the local arrays of one group; 0 if the driver checks
  uint32_t parameter_bytes = 0;  // for one kernel
  uint64_t constant_bytes = 0;   // the largest buffer that can be bound as constant memory
  uint32_t constant_buffers = 0;
  uint64_t cache_bytes = 0;
  uint64_t max_allocation = 0;
  uint32_t double_slowdown = 16;  // against floats; a guess where the driver does not tell
  bool has_raw_pointers = false;
  bool has_doubles = false;
  bool has_exact_division = false;  // and square root, on floats
  bool has_denormals = false;       // on floats
  bool has_64bit_atomics = false;
  bool adds_doubles = true;        // atomically, if it adds floats so
  bool has_device_fence = false;   // a Fence orders memory between the groups of one launch
  bool takes_cache_hints = false;  // accesses can say what should leave the cache first
  bool starts_early = false;       // a CUDA kernel can be launched before the last has ended
  bool is_nvidia = false;          // its compiler takes inline PTX
  bool is_pocl = false;            // its compiler needs care around barriers
};

}  // namespace freshet::backend::gpu::schedule
