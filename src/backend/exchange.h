// What a device needs in order to share memory with other libraries in the process.
#pragma once

#include <functional>

#include "backend/device.h"

namespace freshet::backend {

// `queue` is the other library's: a CUstream, or else ignored. All throw Error.
class Exchange {
 public:
  virtual ~Exchange() = default;

  // A buffer that starts at the 256-byte boundary at or before the memory, and does not own it.
  virtual std::unique_ptr<Buffer> adopt(void* memory, uint64_t bytes) = 0;
  // What that queue is given from now on waits for all that ours has been given, and the reverse.
  virtual void precede(void* queue) = 0;
  virtual void follow(void* queue) = 0;
  // For a library that is given the device's pointers, and uses whichever device the thread has.
  virtual void as_current(const std::function<void()>& work) { work(); }

 protected:
  static constexpr uint64_t kBufferAlignment = 256;
};

// Where the memory that was adopted starts.
inline Address adopted_address(Buffer& buffer, const void* memory) {
  return {&buffer, reinterpret_cast<uintptr_t>(memory) - buffer.address};
}

}  // namespace freshet::backend
