// A forked child has none of the threads of our own, of the drivers or of the compilers. If its
// parent had looked for a device, using a stream there ends it with a message, and never hangs.
#pragma once

#include "runtime/mutex.h"

namespace freshet::runtime {

// Before anything that may start a thread.
void watch_for_forks();
// In a child it will be held for good, so that no call needs a test of its own.
void bar_in_children(Mutex& mutex);

// Only a child of a process that was watching.
bool is_forked_child();
void refuse_if_forked_child();

}  // namespace freshet::runtime
