// Gives a panel (panels.h) to what a loop gathers alike for all rows, however its index is spelled.
// A slice of the kernel, the packer, runs the same loop for one row and stores what it gathers.
//
//                                 packer:  for (k...) panel[trip][x] = b[k * n + x]
//   for (k...)               ->
//     sum += a[y][k] * b[k*n + x] user:    for (k...) sum += a[y][k] * panel[trip][x]
#pragma once

#include "backend/cpu/panels.h"

namespace freshet::backend::cpu {

// Both have the kernel's operands and then the panels. The packer has one more, for the last trip.
struct Packing {
  ir::Kernel packer;
  ir::Kernel user;
  std::vector<Table> panels;
};

// Whether it is worth asking for a packing, by a glance at the kernel and the space.
bool may_gain_from_packing(const ir::Kernel& kernel, const plan::Shape& space);

// Nothing if the kernel has no such gathers, or its tables can be copied as they are.
std::optional<Packing> packing_of(const ir::Kernel& kernel, const InstructionSet& instructions);

struct Packed {
  Executable packer;
  Executable user;
  std::vector<Table> panels;

  // False, with nothing done, if the loop is too short or too long for panels.
  bool run(const plan::Step& step, const Team& team, const Resources& resources) const;
};

}  // namespace freshet::backend::cpu
