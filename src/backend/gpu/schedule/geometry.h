// How one step is dealt out to threads. The host works this out for each step and the kernel gets
// the figures as arguments, so that no code depends on an extent.
#pragma once

#include <cstdint>

#include "backend/gpu/schedule/launch.h"
#include "backend/gpu/schedule/limits.h"
#include "backend/gpu/schedule/strategy.h"

namespace freshet::backend::gpu::schedule {

// A group covers one tile. A map's tile is `lanes` threads wide and as many rows high as that
// leaves. A reduction's tile is one part of the blocks of some targets, with `lanes` threads each.
struct Geometry {
  uint64_t groups = 1;
  uint64_t first_group = 0;  // of this dispatch, where the device's grid cannot hold them all
  uint64_t tiles = 1;        // side by side
  uint64_t lane_bits = 0;    // log2 of the lanes

  // Only for reductions.
  uint64_t lane_shift = 0;    // where the lane is in the bits of a thread's id
  uint64_t target_shift = 0;  // and where the target is
  uint64_t targets = 1;
  uint64_t block_length = 1;
  uint64_t run_length = 1;
  uint64_t parts = 1;  // of each block
  uint64_t part_length = 1;

  // Only for sweeps that stream. Bands follow each other from `band_shift` rows above the space.
  uint64_t band_rows = 1;
  uint64_t longer_bands = 0;  // the first ones, which have a row more
  uint64_t band_shift = 0;

  // Only for totals. Each layer has `tiles` strips, which are cut into `parts`.
  uint64_t trips = 1;         // of each warp
  uint64_t is_backwards = 0;  // the last tile starts first, with its last trip
  uint64_t left = 0;          // how far the first tile starts before the space
  uint64_t top = 0;
  uint64_t idle_tiles = 0;  // before those that count
  uint64_t idle_parts = 0;
  uint64_t idle_layers = 0;
  uint64_t counted_tiles = 1;
  uint64_t counted_parts = 1;
  uint64_t counted_strips = 1;  // in all layers
  uint64_t part_bits = 0;       // that number a strip's parts
  uint64_t closing_trips = 1;   // of each thread, over the parts' results
  uint64_t stamp = 0;           // on each of those, which no earlier launch has left there
  uint64_t transients = 0;      // bit n: binding n should be the first to leave the cache
};

inline constexpr uint32_t kMaxTransients = 32;

// Threads in a group: a power of two.
uint32_t group_size_of(LaunchKind kind, const Limits& limits);

Geometry map_geometry(const Step& step, const Strategy& strategy, const Limits& limits);

Geometry group_geometry(const ir::Kernel& kernel, const Step& step);

// The order of a fold follows from `lane_bits`, `part_length` and `run_length`, which depend on
// nothing but the two shapes, the size of the reduced type and the device.
Geometry fold_geometry(uint32_t element_bytes, const Shape& space, const Shape& target,
                       LaunchKind kind, const Limits& limits);
Geometry fold_geometry(const ir::Kernel& kernel, const Step& step, LaunchKind kind,
                       const Limits& limits);

// Neighbouring elements that a lane folds among themselves before they join its partial result.
// Long blocks that would end in part of such a run have runs of one instead.
uint32_t fold_run_length(uint32_t element_bytes);

// The extents of the block of instances that each element of the target folds.
Extents block_of(const Shape& space, const Shape& target);
Extents block_of(const ir::Kernel& kernel, const Step& step);

// Whether each block is an unbroken stretch of the space in row-major order.
bool is_stretch(const Extents& block, const Extents& space);

// Blocks that one large group could just hold are cut into so many parts.
inline constexpr uint32_t kHeldParts = 4;

// No other fold that is split into parts has more tiles than this.
uint64_t max_split_tiles(const Limits& limits);

}  // namespace freshet::backend::gpu::schedule
