// Streams that matter only where a test of the position says so, like the old elements of a lifted
// call:
//
//   inside = position < extent of the box
//   write select(inside, new, read "old")     ->     "old" is wanted only where inside is false
#pragma once

#include <optional>
#include <vector>

#include "ir/kernel.h"

namespace freshet::ir {

struct PositionTest {
  Value condition;  // at the top level, and owing nothing to any stream
  bool outcome;

  bool operator==(const PositionTest&) const = default;
};

// By parameter: the choice on which every use of its Reads depends, if there is one.
std::vector<std::optional<PositionTest>> rare_reads(const Kernel& kernel);

}  // namespace freshet::ir
