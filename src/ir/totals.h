// What the planner and the back ends agree on about totals: reductions of a large space to one
// element. Their trees are in docs/architecture.md.
#pragma once

#include <cstddef>
#include <cstring>

#include "ir/passes/lift.h"

namespace freshet::ir {

// A larger element would not fit the memory in which a GPU closes the tree.
inline constexpr uint32_t kMaxTotalBytes = 256;

// Totals may be joined while their elements together are no larger, since up to this size no tree
// depends on the type.
inline constexpr uint32_t kMaxJoinedTotalBytes = 64;

// A GPU's tree follows the rows of such a space, and takes any other as one line. A reduction's box
// is such a space, or part of a line.
inline bool has_strips(const Shape& space) {
  return space.extents[0] >= 64 && space.extents[1] >= 32;
}

inline Box box_in(const Shape& space, const std::byte* scalar) {
  BoxScalar box{};
  std::memcpy(&box, scalar, sizeof box);
  return {box.origin, {box.extents, space.rank}};
}

// The instances that count.
inline Box reduced_box(const Kernel& kernel, const Shape& space, const std::byte* scalars) {
  const std::optional<uint32_t> box = kernel.reduction->box;
  return box ? box_in(space, scalars + kernel.params[*box].binding) : Box{.shape = space};
}

}  // namespace freshet::ir
