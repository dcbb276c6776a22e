// Op::Neighbour, by which a stencil is spliced to the kernel that feeds it.
#pragma once

#include <array>
#include <bit>

#include "ir/kernel.h"

namespace freshet::ir {

inline constexpr uint32_t kMaxStencilRank = 3;
inline constexpr int kMaxLookDistance = 8;  // of one Neighbour, along each axis

// Which instance a Neighbour looks at; kept in the instruction's `bits`.
struct Offset {
  std::array<int8_t, kMaxRank> steps = {};
  // Past the edge of the space, an axis either wraps around or stops at the last instance.
  std::array<bool, kMaxRank> wraps = {};

  static Offset of(const Instr& neighbour) { return std::bit_cast<Offset>(neighbour.bits); }
  uint64_t bits() const { return std::bit_cast<uint64_t>(*this); }
  bool is_diagonal() const { return (steps[0] != 0) + (steps[1] != 0) + (steps[2] != 0) > 1; }
};

class Builder;

// Whether this step from the instance's position ends inside the space.
Value stays_inside(Builder& builder, uint32_t axis, int step);

// The same kernel with only wrapping Neighbours: each that stops at an edge becomes Selects, by
// position, among nearer ones. Away from the edges the two kinds agree, and this is not needed.
Kernel with_wrapping_neighbours(const Kernel& kernel);

}  // namespace freshet::ir
