// The interpreter as a debugger, which reports the mistakes of kernels on standard error.
#pragma once

#include <memory>

#include "backend/device.h"

namespace freshet::backend::check::debug {

// By FRESHET_DEBUG.
bool is_requested();

// It runs each call before it returns. Throws Error if FRESHET_DEBUG_ROUNDS is not a count.
std::unique_ptr<Device> open_device();

// The last thing that a process does. If such a device was opened, prints the summary, which also
// counts the runtime's failures. Returns the number of errors.
size_t conclude(size_t unasked_failures, size_t asked_failures);

}  // namespace freshet::backend::check::debug
