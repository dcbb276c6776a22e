// Where, around a sweep's outputs, each value of its kernel is needed.
//
// A strip computes every instruction `after` rows ahead of the outputs, which is as late as its
// users allow. So a companion stream is loaded only when the step that first needs it arrives.
#pragma once

#include <optional>
#include <vector>

#include "backend/gpu/schedule/sweep/blocking.h"

namespace freshet::backend::gpu::schedule::sweep {

// What a strip does about a value that it needs again some rows later.
enum class Keeping : uint8_t {
  Held,        // keeps its last few rows in registers
  Recomputed,  // it follows cheaply from the position
  Fixed,       // it is the same in every row
};

// Of one instruction of the kernel's body.
struct Entry {
  const ir::Instr* instr;
  ir::Values inputs;  // its operands, and what its blocks use from outside
  Reach reach;
  Keeping keeping = Keeping::Held;
};

class Schedule {
 public:
  // The kernel must outlive this. Without an axis to stream along, every value is Held.
  Schedule(const ir::Kernel& kernel, std::optional<uint32_t> stream_axis);

  const std::vector<Entry>& entries() const { return entries_; }
  const Entry& origin(ir::Value value) const { return entries_[origins_[value.id]]; }
  // That of the whole kernel.
  const Reach& reach() const { return reach_; }

 private:
  bool spread_reach(const std::vector<std::vector<uint32_t>>& ties);
  void advance_writes(const ir::Kernel& kernel, uint32_t axis);
  void choose_keeping(const ir::Kernel& kernel, uint32_t axis);

  std::vector<Entry> entries_;
  std::vector<uint32_t> origins_;  // by value
  Reach reach_;
};

}  // namespace freshet::backend::gpu::schedule::sweep
