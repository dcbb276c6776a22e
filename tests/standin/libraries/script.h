// Tells the stand-ins for libcuda and libOpenCL what goes wrong, and keeps what they saw.
// They move bytes at once, and their kernels do nothing.
#pragma once

#include <array>
#include <atomic>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

// The test and the libraries share these variables.
#pragma GCC visibility push(default)

namespace freshet::standin {

struct Plot {
  int calls_before_failure = -1;  // one call fails after so many, not counting releases
  std::string failing;            // and so does each whose name starts with this
  int status = 0;                 // what they return; 0 is a lack of memory
  bool next_kernel_faults = false;

  // Only for OpenCL.
  const char* platform = "stand-in";
  const char* language = "OpenCL C 1.2";

  // Only for CUDA.
  int driver_version = 13000;
  std::vector<int> architectures = {90};
  bool refuses_machine_code = false;
  bool refuses_ptx = false;
  bool writes_tickets = true;        // otherwise its work seems to go on
  bool reports_faults_late = false;  // only when asked how a stream or an event is doing

  // Set by the stand-ins.
  bool has_faulted = false;
  std::string failed;  // the last call that was made to
  std::vector<std::string> misuses;
  std::vector<std::string> images;  // that CUDA was asked to load
  // What CUDA's events stood for: how many tickets had been written when each was recorded.
  unsigned tickets = 0;
  std::vector<unsigned> awaited;     // by streams
  std::vector<unsigned> timed_from;  // as the start of a span
  int unfinished_writes = 0;         // to OpenCL buffers, with no event that others could wait for
};

inline Plot plot;
inline std::recursive_mutex mutex;  // held throughout each call
inline std::atomic<int> live_objects = 0;

inline bool must_fail(std::string_view function) {
  const bool is_named = !plot.failing.empty() && function.starts_with(plot.failing);
  const bool is_due = plot.calls_before_failure >= 0 && plot.calls_before_failure-- == 0;
  if (is_named || is_due) plot.failed = function;
  return is_named || is_due;
}

struct Counted {
  Counted() { live_objects++; }
  Counted(const Counted&) = delete;
  Counted& operator=(const Counted&) = delete;
  ~Counted() { live_objects--; }
};

// The calling thread's stack of CUDA contexts. It has no destructor, since it is used at exit.
struct Contexts {
  const void* current() const { return depth > 0 ? stack.at(depth - 1) : nullptr; }

  std::array<const void*, 8> stack = {};
  size_t depth = 0;
};

inline thread_local Contexts contexts;

// As cudaDeviceReset does, takes away all pinned memory.
void reset_cuda_device();

}  // namespace freshet::standin

#pragma GCC visibility pop
