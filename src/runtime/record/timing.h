// While a freshet::Timer exists, the window runs before it can drop a call as unobserved.
#pragma once

#include <atomic>

#include "runtime/record/arguments.h"

namespace freshet::runtime {

inline std::atomic<uint32_t> running_timers = 0;

inline bool is_timing() { return running_timers.load(std::memory_order_relaxed) > 0; }

// In place of call(), or with a region of call_over().
void timed_call(brook::detail::Kernel& declared, Arguments arguments,
                const brook::detail::Region* region = nullptr);

// Before a transfer reads the view.
void note_read(View& view);
// Before a transfer overwrites the view, or it is released for the last time.
void keep_unread_result(View& view);

}  // namespace freshet::runtime
