// Decides in which phase each top-level instruction of a sweep runs.
#pragma once

#include <optional>
#include <set>

#include "ir/kernel.h"

namespace freshet::backend::cpu {

// A depth counts phases back from the last, which has the Writes; the first has the Reads. All else
// runs as late as it can, so that a step's work stays together and few values wait in planes.
class Depths {
 public:
  // The kernel must outlive this.
  explicit Depths(const ir::Kernel& kernel);

  uint32_t deepest() const { return deepest_; }
  // None if no output depends on it.
  std::optional<uint32_t> of(const ir::Instr& instr) const { return depths_[index_of(instr)]; }

  const ir::Instr& definition(ir::Value value) const { return *definitions_[value.id]; }
  // Whether each phase that needs its result does better to work that out again than to load it.
  bool is_repeated(const ir::Instr& instr) const;
  // The top-level values that an instruction or its blocks use.
  ir::Values inputs_of(const ir::Instr& instr) const;
  // Likewise, the private arrays.
  std::set<uint32_t> arrays_of(const ir::Instr& instr) const;

 private:
  size_t index_of(const ir::Instr& instr) const { return &instr - kernel_.body.instrs.data(); }
  void find_repeated();
  bool spread();
  bool deepen(const ir::Instr& instr, uint32_t depth);

  const ir::Kernel& kernel_;
  std::vector<const ir::Instr*> definitions_;  // by id; null for nested values
  // For a value made from the position and the call alone, what that costs each instance.
  std::vector<std::optional<uint32_t>> repeat_costs_;
  std::vector<std::optional<uint32_t>> depths_;
  uint32_t deepest_ = 0;
};

}  // namespace freshet::backend::cpu
