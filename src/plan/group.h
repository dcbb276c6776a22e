// What the planner asks a device about: how long some calls would take as one launch.
#pragma once

#include <functional>
#include <span>

#include "ir/analysis/halo.h"
#include "ir/shape.h"

namespace freshet::plan {

// What one instance of a call asks of a device.
struct Stage {
  ir::Halo halo;
  ir::Halo halo_bytes;          // that of each field times its size, summed
  uint32_t widest_element = 0;  // in bytes, of those at its position
  uint32_t neighbours = 0;      // its Neighbour instructions
  uint32_t stencil_bytes = 0;   // read by its neighbours
  uint32_t private_bytes = 0;   // read by it alone
  uint32_t gathered_bytes = 0;  // its share of all that is gathered
  uint32_t written_bytes = 0;
  uint32_t reduced_bytes = 0;  // of its element, if it is a reduction
  uint32_t cost = 0;           // of its arithmetic, in simple instructions, with a loop's body once
  uint32_t double_cost = 0;    // the part of that in double precision
  uint32_t test_cost = 0;      // the part of it in tests of the position alone
  bool has_loop = false;
  bool needs_tree = false;        // it is a reduction whose order of folding shows
  bool looks_diagonally = false;  // at a field that it also sees elsewhere

  uint32_t read_bytes() const { return stencil_bytes + private_bytes + gathered_bytes; }
  bool operator==(const Stage&) const = default;
};

// Each stage feeds the next. In a map only the first has Neighbours, which are gathers there, and
// only its bytes move. In a sweep, tiles with a halo pass through all of them.
struct Group {
  std::span<const Stage> stages;
  ir::Shape space;
  bool is_sweep = false;
  // If it is a kernel with Folds: that kernel, and the shape that has an element for each row.
  const ir::Kernel* folds = nullptr;
  ir::Shape rows = {};
  bool is_link = false;  // it is no launch, but one more step of a chain
};

// In seconds, and infinite if the device cannot run the group.
using Estimate = std::function<double(const Group&)>;

}  // namespace freshet::plan
