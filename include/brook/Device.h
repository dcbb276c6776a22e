// Choosing where streams live. A stream stays on the device that its thread used when creating it.
#ifndef FRESHET_BROOK_DEVICE_H
#define FRESHET_BROOK_DEVICE_H

#include "detail/runtime.h"

namespace brook {

namespace detail {
FRESHET_API unsigned device_index(unsigned number);
}

class Device {
 public:
  explicit Device(unsigned device_number) : number_(device_number) {}

  // "cal" for a GPU, as Brook+ has it, and otherwise "cpu".
  const char* getType() const { return detail::device_info(number_).is_gpu ? "cal" : "cpu"; }
  // "cuda", "opencl", "cpu" or "check".
  const char* getBackend() const { return detail::device_info(number_).backend; }
  // Devices that share a name have their index after it: "NVIDIA H100 #1".
  const char* getName() const { return detail::device_info(number_).name; }
  // Its place among its back end's devices: the 1 of FRESHET_BACKEND=cuda:1.
  unsigned index() const { return detail::device_index(number_); }
  unsigned number() const { return number_; }

  bool operator==(const Device& other) const { return number_ == other.number_; }
  bool operator!=(const Device& other) const { return number_ != other.number_; }

 private:
  unsigned number_;
};

// The devices of a type, best first: "cal" (the best kind present), "cpu" or "all". Any other type
// gives null and a count of zero. The array lasts as long as the process.
FRESHET_API Device* getDevices(const char* type, unsigned* count);

// Puts the calling thread's new streams on the first of `devices`; an empty list changes nothing.
// Returns the thread's previous list, which lasts as long as the process. `old_count` may be null.
FRESHET_API Device* useDevices(const Device* devices, unsigned count, unsigned* old_count);

}  // namespace brook

#endif
