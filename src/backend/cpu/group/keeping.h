// How each value of a group's kernel gets from one side of a barrier to the other.
#pragma once

#include "ir/kernel.h"

namespace freshet::backend::cpu {

// Whether it is a Barrier, or has one inside.
bool waits(const ir::Instr& instr);

// Speaks only of values in the body itself, and in the blocks of instructions that wait.
class Keeping {
 public:
  explicit Keeping(const ir::Kernel& kernel);

  // The same for the whole group, and computed once for it.
  bool is_common(ir::Value value) const { return costs_[value.id] == 0; }
  // Follows from the instance's position so cheaply that it is computed again where it is needed,
  // which also lets the vectoriser see that indices are consecutive. Any other value is stored.
  bool is_recomputed(ir::Value value) const {
    return !is_common(value) && costs_[value.id] < kStored;
  }

  // Whether some instances might leave this Loop before others.
  bool parts_ways(const ir::Instr& loop) const;

 private:
  static constexpr uint32_t kStored = 48;

  void visit(const ir::Block& block);
  void raise(ir::Value value, uint32_t cost);
  void join(ir::Value value, bool is_common);
  uint32_t cost_of(const ir::Instr& instr) const;

  std::vector<uint32_t> costs_;  // of computing each value again, up to kStored
  bool has_changed_ = true;
};

}  // namespace freshet::backend::cpu
