// Implicit resize, made explicit so that no back end has to know of it.
//
//   b = a    ->    b = a[x * width(a) / width(b)]      where a is Scaled
#pragma once

#include <array>
#include <compare>
#include <span>

#include "ir/kernel.h"

namespace freshet::ir {

// How the position in an input, along one of its axes, follows from the instance's.
struct AxisMap {
  enum class Kind : uint8_t {
    Zero,
    Same,
    Scaled,      // floor(position * input's extent / space's extent), in 32 bits
    WideScaled,  // the same, where the product needs 64
  };
  Kind kind = Kind::Zero;
  uint8_t space_axis = 0;

  auto operator<=>(const AxisMap&) const = default;
};

struct Resize {
  uint32_t slot;  // of an Input
  uint32_t rank;
  std::array<AxisMap, kMaxRank> axes;

  auto operator<=>(const Resize&) const = default;
};

// Turns these Inputs into Gathers. No InputPosition remains, nor any Extent of an Input or Output.
Kernel resolve_resizes(const Kernel& kernel, std::span<const Resize> resizes);

}  // namespace freshet::ir
