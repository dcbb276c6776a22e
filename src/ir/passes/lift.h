// Restates a call on domains as a call on whole values: the new value inside the box, and the old
// one outside. It is then a map like any other, and can be spliced.
//
//   edge(a.domain(row 1), a.domain(row 0)):     if (y - box.y < box.height)
//     write "to", read "from"              ->     to = gather "from" [x][y - box.y + from_box.y]
#pragma once

#include <optional>
#include <vector>

#include "ir/builder.h"
#include "ir/shape.h"

namespace freshet::ir {

// The value of a lifted kernel's extra parameters.
struct BoxScalar {
  Extents origin;
  Extents extents;
};

struct Lifting {
  struct Operand {
    // Through a box, and if it was read by position, not the outputs' box. It becomes a Gather of
    // its whole value.
    bool is_moved = false;
    uint32_t rank = 0;  // of that value
    // An earlier moved Input that has the same value, and is gathered from in place of this one.
    std::optional<uint32_t> twin;

    auto operator<=>(const Operand&) const = default;
  };

  std::array<bool, kMaxRank> is_cut = {};  // the axes that the outputs' box does not span
  std::vector<Operand> operands;

  auto operator<=>(const Lifting&) const = default;
};

// The result has more Scalars: the outputs' box, and then that of each moved operand. It is not
// simplified. The kernel has no Scatter, and all extents fit an I32. A reduction must have an
// identity, which is its element outside the box.
Kernel lift(const Kernel& kernel, const Lifting& lifting);

// As an I32, where a gather would take an index of any type on an axis of this extent.
Value clamped_index(Builder& builder, Value index, Value extent);

}  // namespace freshet::ir
