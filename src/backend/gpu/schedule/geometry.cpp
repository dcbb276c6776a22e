#include "backend/gpu/schedule/geometry.h"

#include <algorithm>
#include <bit>

#include "backend/gpu/schedule/memory.h"

namespace freshet::backend::gpu::schedule {
namespace {

constexpr uint32_t kMapGroupSize = 256;
constexpr uint32_t kBatchGroupSize = 64;

constexpr uint64_t kBlockTileWidth = 32;
constexpr uint64_t kCompactTileWidth = 8;

constexpr uint64_t kRunsPerLane = 4;         // before another lane is worth an exchange
constexpr uint64_t kRunsPerPart = 8;         // in each lane, before another group is worth it
constexpr uint64_t kFoldGroupsPerUnit = 32;  // enough that the last ones leave little idle
constexpr uint64_t kCoalescingLanes = 32;
constexpr uint64_t kSectorBytes = 32;

uint64_t divide_up(uint64_t a, uint64_t b) { return (a + b - 1) / b; }
uint64_t bits_of(uint64_t power_of_two) { return std::countr_zero(power_of_two); }

uint64_t preferred_width(Tiling tiling, uint64_t group_size) {
  switch (tiling) {
    case Tiling::Blocks: return kBlockTileWidth;
    case Tiling::Compact: return kCompactTileWidth;
    default: return group_size;
  }
}

// Whether neighbouring threads read more closely together on different targets than on one.
bool folds_columns(const Extents& block, const Step& step, const ir::Layout& reduced) {
  const bool is_tall = block[1] > 1 || block[2] > 1 || block[3] > 1;
  return is_tall && block[0] < step.space.extents[0] &&
         uint64_t{block[0]} * reduced.size < kSectorBytes;
}

}  // namespace

uint32_t group_size_of(LaunchKind kind, const Limits& limits) {
  const uint32_t wanted = kind == LaunchKind::Batch ? kBatchGroupSize : kMapGroupSize;
  return std::min(wanted, std::bit_floor(limits.max_group_size));
}

Geometry map_geometry(const Step& step, const Strategy& strategy, const Limits& limits) {
  const uint64_t group_size = group_size_of(LaunchKind::Map, limits);
  const uint64_t count = step.space.count();
  if (strategy.tiling == Tiling::Flat) {
    return {.groups = divide_up(count, group_size * strategy.instances)};
  }
  const uint64_t rows = count / step.space.extents[0];
  const uint64_t threads = divide_up(step.space.extents[0], strategy.instances);
  const uint64_t width_for_few_rows = group_size / std::min(group_size, std::bit_ceil(rows));
  const uint64_t lanes =
      std::min({std::max(preferred_width(strategy.tiling, group_size), width_for_few_rows),
                std::bit_ceil(threads), group_size});
  const uint64_t tiles = divide_up(threads, lanes);
  return {.groups = tiles * divide_up(rows, group_size / lanes),
          .tiles = tiles,
          .lane_bits = bits_of(lanes)};
}

Geometry group_geometry(const ir::Kernel& kernel, const Step& step) {
  return {.groups = divide_up(step.space.count(), kernel.group_size)};
}

uint32_t fold_run_length(const ir::Layout& reduced) {
  uint32_t length = whole_run_length(reduced);
  while (length > 1 && length * reduced.size > kMaxRunBytes) length /= 2;
  return length;
}

Extents block_of(const ir::Kernel& kernel, const Step& step) {
  const Shape& target = step.operands[kernel.params[kernel.reduction->target()].binding].shape;
  Extents block = step.space.extents;
  for (uint32_t axis = 0; axis < ir::kMaxRank; axis++) block[axis] /= target.extents[axis];
  return block;
}

uint64_t max_split_tiles(const Limits& limits) {
  return limits.compute_units * kFoldGroupsPerUnit / 2;
}

Geometry fold_geometry(const ir::Kernel& kernel, const Step& step, LaunchKind kind,
                       const Limits& limits) {
  const ir::Layout& reduced = kernel.params[kernel.reduction->target()].layout;
  const Extents block = block_of(kernel, step);
  const uint64_t length = Shape{block}.count();
  const uint64_t targets = step.space.count() / length;
  const uint64_t run = fold_run_length(reduced);
  const bool by_columns = folds_columns(block, step, reduced);

  // What could be batched gets a tree that fits a batch's group, batched or not.
  const bool is_small = step.space.count() <= plan::kMaxBatchedInstances;
  uint64_t lanes = group_size_of(is_small ? LaunchKind::Batch : LaunchKind::Map, limits);
  if (by_columns) {
    lanes /= std::min({lanes, kCoalescingLanes, std::bit_ceil(targets)});
  } else if (targets >= 4 * max_split_tiles(limits)) {
    lanes = std::min(lanes, kCoalescingLanes);
  }
  lanes = std::clamp<uint64_t>(std::bit_floor(length / (run * kRunsPerLane)), 1, lanes);

  const uint64_t tile_targets = group_size_of(kind, limits) / lanes;
  const uint64_t tiles = divide_up(targets, tile_targets);
  uint64_t part_length = length;
  if (!is_small && tiles <= max_split_tiles(limits)) {
    const uint64_t grain = lanes * run * kRunsPerPart;
    part_length = divide_up(length, 2 * max_split_tiles(limits) / tiles * grain) * grain;
    part_length = std::min(part_length, length);
  }
  const uint64_t parts = divide_up(length, part_length);
  return {.groups = tiles * parts,
          .tiles = tiles,
          .lane_bits = bits_of(lanes),
          .lane_shift = by_columns ? bits_of(tile_targets) : 0,
          .target_shift = by_columns ? 0 : bits_of(lanes),
          .targets = targets,
          .block_length = length,
          .parts = parts,
          .part_length = part_length};
}

}  // namespace freshet::backend::gpu::schedule
