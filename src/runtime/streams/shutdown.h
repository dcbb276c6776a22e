// The end of the process. Exit waits for the work that is under way, unless a signal asked for it,
// and turns status 0 into 1 if there was a failure that the program never asked about.
#pragma once

namespace freshet::runtime {

// Call after opening a device, so that this happens before its libraries are torn down.
void quiesce_at_exit();
// Call on each thread that uses a device, since any of them may be the one to exit.
void watch_thread_end();

// Whether the engines' locks may never be free again: in a forked child, or once a signal handler
// has called exit. Destroying a stream then does nothing.
bool are_engines_abandoned();

}  // namespace freshet::runtime
