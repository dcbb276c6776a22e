// The cost model: how a sweep's space is cut into tiles, and how long a group of calls takes.
#pragma once

#include "backend/cpu/sweep/phases.h"
#include "backend/cpu/target.h"
#include "plan/group.h"
#include "plan/launch.h"

namespace freshet::backend::cpu {

// Tiles start at multiples of this along x, which is a whole number of gangs and of cache lines.
inline constexpr uint32_t kTileAlignment = 64;

// What a sweep asks of a tile.
struct Load {
  ir::Halo halo;                // of the first phase
  uint32_t bytes_per_instance;  // in planes
  uint32_t stream_bytes;        // of each instance, unpacked and packed
  uint64_t work;                // of each instance, in all the steps
  uint32_t steps;
  bool needs_bands = false;  // for the tree of a total (tiles.h)
};

struct Tiling {
  std::array<uint32_t, kSweepRank> size;  // the last tile along an axis may be shorter
  std::array<uint32_t, kSweepRank> counts;
  double time;  // an estimate, in one thread's work

  uint64_t count() const { return uint64_t{counts[0]} * counts[1] * counts[2]; }
};

// The only one along which bands are cut: the slowest.
inline uint32_t band_axis(const plan::Shape& space) { return space.spanned_rank() - 1; }

// Along an axis that is cut, a tile with its halo is no longer than the space. The time is infinite
// if bands are needed and none fits the cache.
Tiling choose_tiling(const Load& load, const plan::Shape& space, const Resources& resources);

// As Device::estimate.
double estimate(const plan::Group& group, const Resources& resources);

}  // namespace freshet::backend::cpu
