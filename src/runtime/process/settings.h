#pragma once

#include <atomic>
#include <cstdint>
#include <string_view>

namespace freshet::runtime {

enum class PlanMode : uint8_t {
  Auto,
  Off,     // a graph of one call
  Always,  // merge at once, and never flush by the clock
};

// From FRESHET_PLAN.
PlanMode plan_mode();

// 0 if the text is anything else.
uint32_t positive_number(std::string_view text);

// From FRESHET_MEMORY_MB: how many bytes streams may take of each device.
uint64_t memory_limit();

// Whether the process has host code in Brook+'s or BrookGPU's dialect, which took any pointer for
// a transfer, any flags, and any number for an extent.
inline std::atomic<bool> has_old_habits = false;

// Whether FRESHET_SHOW_PLANS asks for each new plan on standard error.
bool shows_plans();

// False if BRT_DISABLE_STREAM_RESIZE is set.
bool may_resize();

// Adds a line to the log that BRT_LOG_LEVEL, BRT_LOG_PATH and BRT_LOG_PREFIX ask for, if they do.
void log_error(std::string_view message);

// Set by a binding, whose interpreter must go on.
inline std::atomic<bool> throws_refusals = false;

// Ends the program with a message, or throws Exception. For a setting under which no stream could
// ever work.
[[noreturn]] void refuse_to_run(std::string_view reason);

}  // namespace freshet::runtime
