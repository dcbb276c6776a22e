// The kernels that generated code declares, each lowered on its first call.
#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "brook/detail/runtime.h"
#include "plan/routine.h"

namespace freshet::runtime {

// Lives as long as the process, and is thread-safe.
class Kernel {
 public:
  static Kernel& of(brook::detail::Kernel& declared);
  // One that a pass has made from another.
  explicit Kernel(ir::Kernel lowered);

  const std::string& name() const { return name_; }
  // Why it could not be lowered, or nothing. If it could not, the rest is meaningless.
  const std::string& failure() const { return failure_; }
  const ir::Kernel& lowered() const { return lowered_; }

  // What recording needs of each parameter, if the kernel has one output, no scatter and no
  // operand that it ignores. Otherwise empty.
  struct Slot {
    ir::Role role;
    bool is_read;
    uint32_t rank;
    uint32_t binding;
    uint32_t bytes;
  };
  std::span<const Slot> plain_slots() const { return plain_slots_; }
  size_t plain_output() const { return plain_output_; }

  const plan::Routine& routine() const { return *routine_; }
  const plan::Routine& resized(const std::vector<ir::Resize>& resizes);
  const plan::Routine& interpreted();
  // With these inputs resized, for running over a box of its space (ir/confine.h).
  Kernel& confined(const std::vector<ir::Resize>& resizes);

 private:
  explicit Kernel(brook::detail::Kernel& declared);

  void prepare();
  void find_plain_slots();

  std::string name_;
  std::string failure_;
  ir::Kernel lowered_;
  std::optional<plan::Routine> routine_;
  std::vector<Slot> plain_slots_;
  size_t plain_output_ = 0;

  std::mutex mutex_;
  std::map<std::vector<ir::Resize>, plan::Routine> resized_;
  std::optional<plan::Routine> interpreted_;
  std::map<std::vector<ir::Resize>, std::unique_ptr<Kernel>> confined_;
};

}  // namespace freshet::runtime
