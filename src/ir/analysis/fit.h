// Finds the one Subscript that explains an index which is known piece by piece.
//
//   x = 0: 99,   x in [1, 99]: x - 1,   on an axis of 100   ->   x - 1 wrapped
#pragma once

#include <span>

#include "ir/analysis/access_map.h"
#include "ir/analysis/linear.h"

namespace freshet::ir {

// The index throughout one box, before it is clamped.
struct IndexPiece {
  VariableBox box;
  Linear index;
};

// For this axis of an operand. If no line and border give every piece exactly, it has a range of
// offsets around the index as the pieces have it, and Border::Clamp or none.
Subscript fit_subscript(std::span<const IndexPiece> pieces, uint32_t axis, int64_t extent);

}  // namespace freshet::ir
