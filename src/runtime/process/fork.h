// A forked child has none of the threads of our own, of the drivers or of the compilers. If its
// parent had looked for a device or made a tape, using a stream there ends it with a message, and
// never hangs. Any other child starts afresh.
#pragma once

#include <mutex>

namespace freshet::runtime {

class Mutex;

// Before anything that may start a thread or load a driver.
void note_use_of_devices();
bool has_used_devices();

// In a child it will be held for good, so that no call needs a test of its own.
void bar_in_children(Mutex& mutex);

// Only a child of a process that had used devices.
bool is_forked_child();
void refuse_if_forked_child();

// For a table of the whole process. A fork waits until no thread holds one of these, so whoever
// does must not wait for a device.
class ForkSafeMutex {
 public:
  void lock();
  void unlock();

 private:
  std::mutex mutex_;
};

}  // namespace freshet::runtime
