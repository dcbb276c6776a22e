// How a plane of instances is cut up: a tile for each group, and a block of it for each thread.
#pragma once

#include <array>
#include <cstdint>

#include "backend/gpu/schedule/geometry.h"
#include "ir/uniformity.h"

namespace freshet::backend::gpu::schedule::reuse {

// A tile spans x and y. Along the other axes, all its instances are at one position.
inline constexpr uint32_t kTileRank = 2;
inline constexpr ir::Axes kTileAxes = 0b11;

using Pair = std::array<uint32_t, kTileRank>;

// How a thread fetches the next chunk of staged operands.
enum class Fetch : uint8_t {
  Ahead,   // an element at a time, before the trips of this chunk
  InRuns,  // 16 bytes at a time where it can, which pays in deep chunks
  Among,   // wherever among those trips the compiler likes, which pays if the cache has them
};

// All but the cells and runs are powers of two.
struct Blocking {
  Pair cells;       // instances of a thread
  Pair lanes;       // threads of a group
  Pair run;         // a thread's cells come in runs of neighbours, and the lanes take runs in turn
  uint32_t unroll;  // trips of a counted loop that are spelled out together
  uint32_t depth;   // the most trips whose operands are staged at once; 0 stages nothing
  uint32_t resident_groups = 0;  // as in Traits
  Fetch fetch = Fetch::Ahead;

  uint32_t group_size() const { return lanes[0] * lanes[1]; }
  uint32_t tile(uint32_t axis) const { return cells[axis] * lanes[axis]; }

  // How many of a thread's cells differ in a value that varies along these axes.
  uint32_t copies(ir::Axes axes) const {
    return ((axes & 1) != 0 ? cells[0] : 1) * ((axes & 2) != 0 ? cells[1] : 1);
  }

  // How far a thread's n-th cell is from its first.
  uint32_t offset(uint32_t axis, uint32_t n) const {
    return n / run[axis] * run[axis] * lanes[axis] + n % run[axis];
  }

  // Groups go along x, then y, then through the planes.
  Geometry geometry(const Shape& space) const {
    const auto tiles = [&](uint32_t axis) -> uint64_t {
      return (space.extents[axis] - 1) / tile(axis) + 1;
    };
    return {.groups = tiles(0) * tiles(1) * space.extents[2] * space.extents[3], .tiles = tiles(0)};
  }
};

}  // namespace freshet::backend::gpu::schedule::reuse
