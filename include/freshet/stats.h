// What the runtime has done so far, in this process and on all devices.
#ifndef FRESHET_STATS_H
#define FRESHET_STATS_H

#include <stdint.h>

#include "../brook/detail/runtime.h"

namespace freshet {

struct Stats {
  uint64_t calls;
  uint64_t launches;  // of kernels; fills and copies are left out
  uint64_t compiles;  // kernels that were not in the disk cache
  uint64_t bytes_uploaded;
  uint64_t bytes_downloaded;
  uint64_t bytes_stored;        // the size of every output that a launch wrote to memory
  uint64_t transfers;           // trips between host and device, however many streams each carried
  uint64_t device_allocations;  // requests to the driver, as opposed to the pool
  uint64_t peak_device_bytes;
};

// Does not wait: call brook::finish() first to include queued work.
FRESHET_API Stats stats();

// The back end of the calling thread's device: "cuda", "opencl", "cpu" or "check".
FRESHET_API const char* backend_name();

}  // namespace freshet

#endif
