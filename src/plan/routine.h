// A kernel as the planner sees it: what it does with each operand, and roughly what it costs.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "ir/kernel.h"
#include "ir/resize.h"
#include "ir/usage.h"
#include "plan/launch.h"

namespace freshet::plan {

struct Port {
  ir::Role role;
  ir::Usage usage;
  uint32_t element_bytes = 0;
  uint32_t layout = 0;  // equal layouts have equal numbers
  uint32_t rank = 0;    // subscripts of a Gather or Scatter

  bool is_positional() const { return role == ir::Role::Input || role == ir::Role::Output; }
};

class Routine {
 public:
  // Simplified, with these inputs resized.
  static Routine compiled(const ir::Kernel& lowered, std::span<const ir::Resize> resizes = {});
  // Of code that is already simplified.
  explicit Routine(ir::Kernel simplified);
  // Exactly as lowered, and so needing every operand.
  static Routine interpreted(const ir::Kernel& lowered);
  // Copies its first operand to its second, without a kernel.
  static const Routine& copy();
  // The stages joined by `make`, which is not called until the code is wanted.
  static Routine merged(std::span<const Routine* const> stages, std::vector<Port> ports,
                        std::function<ir::Kernel()> make);

  const std::shared_ptr<const ir::Kernel>& code() const;
  bool has_code() const { return code_ != nullptr; }
  bool is_copy() const { return code_ == nullptr && make_ == nullptr; }
  // Fast math is a setting of the device's compiler, so such code shares a launch only with its
  // like.
  bool is_fast() const { return float_mode == ir::FloatMode::Fast; }
  // A call of no more instances is so small that launching it costs more than running it.
  uint64_t max_batched_instances() const {
    constexpr uint64_t kLoopWeight = 8;
    return is_sweep || runs_alone() ? 0 : kMaxBatchedInstances / (has_loop ? kLoopWeight : 1);
  }
  bool is_batchable(const Shape& space) const { return space.count() <= max_batched_instances(); }
  bool runs_alone() const { return is_group || prints; }
  bool can_be_spliced() const { return !is_copy() && !runs_alone(); }
  LaunchKind launch_kind() const {
    return is_group ? LaunchKind::Group : is_sweep ? LaunchKind::Sweep : LaunchKind::Map;
  }

  uint64_t id;  // unique in the process
  std::string name;
  std::vector<Port> ports;  // by operand number
  uint32_t scalar_bytes = 0;
  uint32_t size = 0;  // in instructions
  ir::FloatMode float_mode = ir::FloatMode::Default;
  bool has_loop = false;
  bool gathers_in_loop = false;  // so that neighbouring instances can share operands
  bool has_own_memory = false;   // it scatters or has arrays, which rules that out
  bool reduces = false;
  bool is_sweep = false;  // it has Neighbours
  bool is_group = false;  // it has a group size
  bool prints = false;    // it has printf or assert

 private:
  Routine();

  mutable std::shared_ptr<const ir::Kernel> code_;
  std::function<ir::Kernel()> make_;
};

// How an input of another shape is read from a space. Where ranks differ, the slowest axes align.
ir::Resize resize_between(uint32_t slot, const Shape& input, const Shape& space);

}  // namespace freshet::plan
