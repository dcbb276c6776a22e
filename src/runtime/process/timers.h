#pragma once

#include <atomic>
#include <cstdint>

namespace freshet::runtime {

// How many freshet::Timers exist.
inline std::atomic<uint32_t> running_timers = 0;

inline bool is_timing() { return running_timers.load(std::memory_order_relaxed) > 0; }

}  // namespace freshet::runtime
