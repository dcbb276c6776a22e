// The shapes of spaces and streams, and boxes inside them.
#pragma once

#include <array>
#include <cstdint>

#include "ir/kernel.h"

namespace freshet::ir {

// x first. Axes beyond the rank have extent 1.
using Extents = std::array<uint32_t, kMaxRank>;

struct Shape {
  Extents extents = {1, 1, 1, 1};
  uint32_t rank = 1;

  uint64_t count() const { return uint64_t{extents[0]} * extents[1] * extents[2] * extents[3]; }
  // Its rank without the slowest axes of extent 1.
  uint32_t spanned_rank() const {
    uint32_t axes = kMaxRank;
    while (axes > 1 && extents[axes - 1] == 1) axes--;
    return axes;
  }
  // Spelled out, since comparing the arrays calls memcmp and this is on every call's path.
  bool is_congruent(const Shape& other) const {
    return extents[0] == other.extents[0] && extents[1] == other.extents[1] &&
           extents[2] == other.extents[2] && extents[3] == other.extents[3];
  }
  bool operator==(const Shape& other) const { return rank == other.rank && is_congruent(other); }
};

struct Box {
  Extents origin = {0, 0, 0, 0};
  Shape shape;

  uint32_t end(uint32_t axis) const { return origin[axis] + shape.extents[axis]; }
  bool operator==(const Box&) const = default;

  bool overlaps(const Box& other) const {
    for (uint32_t axis = 0; axis < kMaxRank; axis++) {
      if (origin[axis] >= other.end(axis) || other.origin[axis] >= end(axis)) return false;
    }
    return true;
  }

  bool covers(const Box& other) const {
    for (uint32_t axis = 0; axis < kMaxRank; axis++) {
      if (origin[axis] > other.origin[axis] || end(axis) < other.end(axis)) return false;
    }
    return true;
  }
};

}  // namespace freshet::ir
