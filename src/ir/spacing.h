// Inputs and Outputs of a sweep that are coarser than its space, as in multigrid and pyramids.
//
// Along each axis such an operand has one element for every `step` instances. An instance Reads
// element `position / step`, or the last. It Writes that element only if it exists and the
// position is a multiple of the step.
#pragma once

#include <optional>

#include "ir/neighbour.h"
#include "ir/shape.h"

namespace freshet::ir {

inline constexpr uint32_t kMaxStep = 8;

// Kept in the `bits` of each Read and Write, which are 0 for an operand like the space.
struct Spacing {
  std::array<uint8_t, kMaxStencilRank> steps = {1, 1, 1};

  // The only one that an operand with these extents can have in that space. None if it has none.
  static std::optional<Spacing> between(const Extents& operand, const Extents& space);
  static Spacing of(const Kernel& kernel, uint32_t slot);
  void impose_on(Kernel& kernel, uint32_t operand) const;

  bool is_dense() const { return *this == Spacing{}; }
  auto operator<=>(const Spacing&) const = default;
};

}  // namespace freshet::ir
