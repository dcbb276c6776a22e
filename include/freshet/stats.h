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
  uint64_t plans_made;  // neither counts a graph that is plainly one launch
  uint64_t plans_replayed;
  uint64_t calls_fused;       // that shared one kernel with others, in a map or a reduction
  uint64_t calls_swept;       // likewise, in a sweep
  uint64_t calls_inlined;     // that were computed where their results were gathered
  uint64_t calls_recomputed;  // that ran again after a reduction, in place of being stored
  uint64_t calls_lifted;      // that wrote a domain, and were merged as if over the whole stream
  uint64_t calls_factored;    // that were written for a line, and ran over rows
  uint64_t calls_in_rows;     // that shared a launch with a partial reduction and its users
  uint64_t calls_restricted;  // that made a coarse stream in a sweep over a fine one
  uint64_t calls_chained;     // that were small, and ran in order in one launch
  uint64_t merges_failed;     // times that calls ran singly because their kernel could not be built
  uint64_t calls_replayed;    // that were only checked against an earlier turn of their loop
  uint64_t calls_run_ahead;   // that had run, with others, before the last of them was made
  uint64_t exchanges;         // rounds in which this rank sent to others or received from them
  uint64_t bytes_exchanged;   // that it sent
};

// Does not wait: call brook::finish() first to include queued work.
FRESHET_API Stats stats();

// The back end of the calling thread's device: "cuda", "opencl", "cpu" or "check".
FRESHET_API const char* backend_name();

}  // namespace freshet

#endif
