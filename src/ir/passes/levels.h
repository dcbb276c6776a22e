// Restates the two calls that pass between a fine grid and a coarse one as stencils on the fine
// grid, whose coarse operands are spaced (ir/spacing.h). They can then be stages of a sweep.
//
//   coarse[x] = fine[2 * x - 1] + fine[2 * x]   ->   write spaced: neighbour(fine, -1) + fine
//   fine[x] = coarse[x / 2] + coarse[(x + 1) / 2]   ->   c = read spaced; write c + neighbour(c, 1)
#pragma once

#include <map>

#include "ir/analysis/looks.h"
#include "ir/spacing.h"

namespace freshet::ir {

// How a coarse grid's extents follow from a fine one's, as `(fine + slack) / step`. Every level of
// a hierarchy has the same, and so the same code.
struct Coarsening {
  Spacing spacing;
  std::array<int8_t, kMaxStencilRank> slack = {};

  static std::optional<Coarsening> between(const Extents& coarse, const Extents& fine);
  auto operator<=>(const Coarsening&) const = default;
};

// What a gather of the fine grid by a coarse instance is to the first fine instance of its block,
// and what a gather of the coarse grid by a fine instance is. None unless that is a neighbour.
std::optional<Look> restricting_look(const AccessMap& map, const Spacing& spacing);
std::optional<Look> prolonging_look(const AccessMap& map, const Spacing& spacing);

// How to restate one kernel.
struct Regridding {
  Coarsening space;                         // the kernel's own, from the new one
  std::map<uint32_t, Coarsening> operands;  // the coarse Gathers that become Inputs
  Looks looks;

  auto operator<=>(const Regridding&) const = default;
};

// The result is not simplified, and its Reads and Writes do not say their spacing yet.
Kernel regrid(const Kernel& kernel, const Regridding& how);

}  // namespace freshet::ir
