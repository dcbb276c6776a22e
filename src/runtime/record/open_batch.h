// Small, independent calls on stored values, bound as they are recorded. Such calls need no plan,
// and a long run of them never enters the window.
//
// Only the short ways of recording a call and of uploading know of this. For whoever else takes the
// engine's lock, its calls first move to the window. So it holds no references, and always stands
// for the whole window.
#pragma once

#include <vector>

#include "runtime/execute/queue.h"
#include "runtime/record/kernel.h"

namespace freshet::runtime {

struct Stream;

class OpenBatch {
 public:
  OpenBatch(Queue& queue, Timeline& timeline) : queue_(queue), timeline_(timeline) {}

  // Takes a checked plain call with these operands, and returns the room for its scalars. Null if
  // the call needs the window.
  std::byte* add(const Kernel& kernel, Stream* const* streams, const Stream& output);

  bool is_full() const {
    return calls_ == Queue::kMaxLooseCalls || operands_used_ > kOperands - Plain::kMaxOperands ||
           scalars_used_ > kScalarBytes - Plain::kMaxScalarBytes;
  }
  // False, with nothing done, if it needs the window after all.
  bool launch();
  void move_to_window();

 private:
  using Plain = Kernel::Plain;

  static constexpr size_t kOperands = 6 * Queue::kMaxLooseCalls;
  static constexpr size_t kScalarBytes = 32 * Queue::kMaxLooseCalls;

  uint32_t number_of(const Kernel& kernel);
  void fail(const char* reason);
  void pass_on_doubts();
  void clear();

  Queue& queue_;
  Timeline& timeline_;
  std::vector<const plan::Routine*> routines_;

  // These have their full size from the first call on, since steps point into them.
  std::vector<plan::Step> steps_;
  std::vector<const Kernel*> kernels_;  // by step
  std::vector<Value*> results_;         // by step
  std::vector<plan::Operand> operands_;
  std::vector<Stream*> streams_;  // by operand
  std::vector<std::byte> scalars_;

  size_t calls_ = 0;
  size_t operands_used_ = 0;
  size_t scalars_used_ = 0;
  uint64_t result_bytes_ = 0;
};

}  // namespace freshet::runtime
