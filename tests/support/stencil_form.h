#pragma once

#include <vector>

#include "ir/passes/stencil.h"
#include "ir/simplify.h"

namespace freshet::test {

// The kernel as a stage of a sweep. Bit n of `congruent` gives operand n the extents of the space,
// and the others are tables. With no scalars, they are zeros.
inline ir::Kernel stencil_form(const ir::Kernel& kernel, const ir::Extents& space,
                               uint64_t congruent, const void* scalars) {
  std::vector<ir::Extents> operands;
  for (uint32_t operand = 0; operand < kernel.operand_count; operand++) {
    operands.push_back((congruent >> operand & 1) != 0 ? space : ir::Extents{64, 1, 1, 1});
  }
  const std::vector<std::byte> zeros(kernel.scalar_bytes);
  const ir::CallFacts call{
      space, operands, scalars != nullptr ? static_cast<const std::byte*>(scalars) : zeros.data()};
  ir::ScalarSet rests_on = 0;
  const ir::Looks looks = ir::find_looks(kernel, ir::Accesses(kernel), call, congruent,
                                         ir::Accesses::Guards::Ignored, rests_on);
  return ir::simplify(ir::as_stencil(kernel, looks));
}

}  // namespace freshet::test
