// Tests of whether an instance is near a wall of its space, in one spelling that needs no scalar.
// The steps of a sweep then share them, and a back end can drop them wherever it knows the answer.
//
//   east = x < n - 1 ? a[x + 1] : 0     ->     east = x < space_extent - 1 ? a[x + 1] : 0
#pragma once

#include <compare>
#include <map>

#include "ir/analysis/box_evaluator.h"
#include "ir/builder.h"

namespace freshet::ir {

// A comparison that says whether this step ends inside the space, or whether it does not.
struct Wall {
  uint8_t axis;
  int8_t step;
  bool holds_inside;

  Value test(Builder& builder) const;
  auto operator<=>(const Wall&) const = default;
};
using Walls = std::map<uint32_t, Wall>;  // by the result's id

// Those that are so in any call, if the extents are those of a stencil.
Walls find_walls(const Kernel& kernel);
// Those that are so only because a scalar of this call is about an extent.
Walls find_scalar_walls(const Kernel& kernel, const CallFacts& call, ScalarSet& rests_on);

}  // namespace freshet::ir
