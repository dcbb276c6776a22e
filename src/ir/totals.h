// What the planner and the back ends agree on about totals: reductions of a large space to one
// element. Their trees are in docs/architecture.md.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstring>

#include "ir/passes/lift.h"

namespace freshet::ir {

// A larger element would not fit the memory in which a GPU closes the tree.
inline constexpr uint32_t kMaxTotalBytes = 256;

// Totals may be joined while their elements together are no larger, since up to this size no tree
// depends on the type.
inline constexpr uint32_t kMaxJoinedTotalBytes = 64;

// On a GPU, a reduction of no more instances is no total.
inline constexpr uint64_t kMaxSmallTotal = 2048;
inline constexpr uint32_t kStripWidth = 128;

// On the CPU, the most elements that are folded one after another. This bounds rounding errors.
inline constexpr uint32_t kLeafDepth = 32;
// From this many results side by side, its lanes are best spent on different results.
inline constexpr uint64_t kManyColumns = 32;
// Partial results that are being accumulated stay within its first-level cache.
inline constexpr uint64_t kLeafBytes = 4096;
// Totals that share a launch share their tree, whatever their types.
inline constexpr uint64_t kTotalLeaf = 1024;

inline uint64_t leaf_length(uint64_t element_bytes, bool is_total) {
  constexpr uint64_t kLeastLeaf = 64;
  if (is_total && element_bytes <= kMaxJoinedTotalBytes) return kTotalLeaf;
  return std::max(kLeastLeaf, std::bit_floor(kLeafBytes / element_bytes));
}

// Folding the leaf is the scalar part, so it should be small beside the run.
inline uint64_t leaf_capacity(uint64_t leaf, uint64_t run, bool commutes) {
  return commutes && run < leaf * kLeafDepth / 2 ? leaf / 4 : leaf;
}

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
