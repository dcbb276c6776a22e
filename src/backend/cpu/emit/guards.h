// Outputs that are changed or left alone by the position and the scalars, as inside the walls of a
// grid. A gang knows whether to store those long before it has their values, and compares none.
//
//   if (x > 0 && y > 0) e += c * h[y][x];        stores if x > 0 && y > 0 in any lane
#pragma once

#include <optional>

#include "backend/cpu/emit/gang.h"
#include "ir/kernel.h"

namespace freshet::backend::cpu {

class Guards {
 public:
  // The kernel must outlive this. `reg` gives a value of its body, once that has been emitted.
  Guards(const Gang& gang, const ir::Kernel& kernel, std::function<Reg(ir::Value)> reg);

  // A mask of the lanes in which writing the value may change the field. Nothing if data decide.
  std::optional<Reg> may_change(uint32_t slot, uint32_t field, ir::Value value,
                                uint32_t depth = 0) const;

 private:
  Assembler& code_;
  std::function<Reg(ir::Value)> reg_;
  std::vector<const ir::Instr*> definitions_;
  std::vector<bool> is_positional_;  // by value: in the body itself, and made from no element
};

}  // namespace freshet::backend::cpu
