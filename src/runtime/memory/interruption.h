// Lets a binding answer Ctrl-C while one of its threads waits for a device.
#pragma once

#include "backend/device.h"

namespace freshet::runtime {

// It throws to end the wait.
inline thread_local void (*check_for_interruption)() = nullptr;

// No lock may be held.
void wait_or_be_interrupted(backend::Device& device, backend::Ticket ticket);

}  // namespace freshet::runtime
