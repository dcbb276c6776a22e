// Takes the atomic sums out of an adjoint's long loops, where each subscript follows the loop's
// counter, the position or both, as `y * n + k` does. An element then finds the instances and
// trips that read it, and sums their terms itself, in a fixed order. What those have in common
// comes through a temporary.
//
//   for k: c += a[y][k] * b[k][x]     ->     da[y][k] = the sum over x of dc[y][x] * b[k][x]
#pragma once

#include <vector>

#include "grad/code.h"
#include "ir/analysis/accesses.h"

namespace freshet::grad {

// It runs over an operand: (common[], out gradient<>), and then what `ports` names, with the
// call's scalars. It adds to the gradient.
struct Contraction {
  uint32_t target;  // the adjoint's port that received the atomics
  Code* code;
  std::vector<uint32_t> ports;
};

struct Contracted {
  Code* code;  // the adjoint, which also writes `common` if there are contractions
  std::vector<Contraction> contractions;
};

// Its first `call_ports` ports are the call's. `targets` are others, which take atomics at
// subscripts that stay in range. The space has `rank` axes. With `coordinates` it is a line that
// the adjoint takes as rows, and the contractions take `common` in that shape.
const Contracted& contracted(Code& adjoint, uint32_t call_ports,
                             const std::vector<uint32_t>& targets, uint32_t rank,
                             std::span<const ir::Coordinate> coordinates);

}  // namespace freshet::grad
