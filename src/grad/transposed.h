// The adjoint of gathers with known access maps, as a gather again. Each element sums what the
// instances that read it have left in a temporary, in a fixed order and with no atomics.
//
//   left = a[x - 1], clamped    ->    da = (x < n - 1 ? d_left[x + 1] : 0) + (x == 0 ? d_left[x] :
//   0)
//
// So the adjoint of a stencil is a stencil, which the planner sweeps like any other.
#pragma once

#include <span>

#include "grad/weights.h"
#include "ir/analysis/access_map.h"

namespace freshet::grad {

// One gather: a field of the temporary, that of the operand, and an exact map (pieces.h).
struct Term {
  uint32_t from;
  uint32_t to;
  ir::AccessMap map;
};

struct Transposed {
  Code* code;   // (temporary[], out gradient<>, scalars...), and then what a Weigher adds
  ir::Box box;  // of the operand, outside which it would write zeros
  std::vector<uint64_t> scalars;
};

struct Transposition {
  const ir::Layout& temporary;
  const ir::Layout& element;
  ir::Shape space;  // of the temporary
  ir::Shape operand;
  bool is_flat;  // both are lines, which the maps take as rows and planes
  const ir::Kernel& adjoint;
  std::span<const Weight> weights;  // if there are any, a term's `from` is one of these
  std::vector<Term> terms;
};

// The code belongs to `owner`, which always gives the same layouts for one `number`.
Transposed transposed(Code& owner, uint32_t number, Transposition job);

}  // namespace freshet::grad
