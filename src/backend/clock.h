#pragma once

#include <chrono>
#include <cstdint>

namespace freshet::backend {

// The host's time, in the nanoseconds of a Stopwatch::Reading.
inline int64_t now() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

}  // namespace freshet::backend
