// Decides in which phase each top-level instruction of a sweep runs.
#pragma once

#include <optional>
#include <set>

#include "ir/analysis/retiming.h"

namespace freshet::backend::cpu {

// A depth counts phases back from the last, which has the Writes; the first has the Reads. All else
// runs where the fewest values must wait in planes. A Write to a target gives a total its term,
// which is folded as soon as it is made and so never waits.
class Depths {
 public:
  // The kernel must outlive this.
  explicit Depths(const ir::Kernel& kernel);

  uint32_t deepest() const { return deepest_; }
  // None if no output depends on it, or it writes a term.
  std::optional<uint32_t> of(const ir::Instr& instr) const;

  const ir::Instr& definition(ir::Value value) const {
    return *halos_.nodes()[halos_.origin(value)].instr;
  }
  // Whether each phase that needs its result does better to work that out again than to load it.
  bool is_repeated(const ir::Instr& instr) const;
  const ir::Values& inputs_of(const ir::Instr& instr) const { return halos_.node(instr).inputs; }
  const std::set<uint32_t>& arrays_of(const ir::Instr& instr) const {
    return halos_.node(instr).arrays;
  }

 private:
  bool writes_term(const ir::Instr& instr) const;

  const ir::Kernel& kernel_;
  ir::HaloAnalysis halos_;
  // For a value made from the position and the call alone, what that costs each instance.
  std::vector<std::optional<uint32_t>> repeat_costs_;
  std::vector<ir::Timing> timings_;  // by node, counting Neighbours
  uint32_t deepest_ = 1;
};

}  // namespace freshet::backend::cpu
