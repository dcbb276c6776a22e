// A call of a kernel with printf or assert, restated as one that has a log (ir/message_log.h).
#pragma once

#include <vector>

#include "runtime/record/arguments.h"

namespace freshet::runtime {

// It is made and destroyed without the engine's lock.
class PrintingCall {
 public:
  PrintingCall(Engine& engine, const Kernel& kernel, Arguments arguments);
  PrintingCall(const PrintingCall&) = delete;
  PrintingCall& operator=(const PrintingCall&) = delete;
  ~PrintingCall();

  // For the kernel's `logging()` form.
  Arguments arguments() const { return arguments_; }
  // After that has been recorded: waits for it, prints, and marks the outputs if an assertion
  // failed. `number` is its place among its device's calls.
  void finish(uint64_t number);

 private:
  std::vector<uint32_t> first_words(uint32_t count);

  const Kernel& kernel_;
  std::vector<brook::detail::Argument> arguments_;
  View* log_;
};

}  // namespace freshet::runtime
