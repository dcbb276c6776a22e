#include "backend/gpu/schedule/geometry.h"

#include <algorithm>
#include <bit>

#include "backend/gpu/schedule/memory.h"
#include "support/numbers.h"

namespace freshet::backend::gpu::schedule {
namespace {

constexpr uint32_t kMapGroupSize = 256;
constexpr uint32_t kBatchGroupSize = 64;
constexpr uint32_t kChainGroupSize = 512;

constexpr uint64_t kBlockTileWidth = 32;
constexpr uint64_t kCompactTileWidth = 8;

constexpr uint64_t kRunsPerLane = 4;         // before another lane is worth an exchange
constexpr uint64_t kRunsPerPart = 8;         // in each lane, before another group is worth it
constexpr uint64_t kFoldGroupsPerUnit = 32;  // enough that the last ones leave little idle
// Elements of a lane, so that rows can stay on chip (rows/layout.h): the most where there could be
// more lanes, the most that are not split, and the most that are cut into kHeldParts.
constexpr uint64_t kLaneElements = 32;
constexpr uint64_t kUnsplitElements = 64;
constexpr uint64_t kHeldElements = 224;
constexpr uint32_t kCommonRunLength = 4;
constexpr uint64_t kSectorLanes = 8;  // fill a sector with a word each
constexpr uint64_t kCoalescingLanes = 32;
constexpr uint64_t kSectorBytes = 32;

uint64_t bits_of(uint64_t power_of_two) { return std::countr_zero(power_of_two); }

uint64_t preferred_width(Tiling tiling, uint64_t group_size) {
  switch (tiling) {
    case Tiling::Blocks: return kBlockTileWidth;
    case Tiling::Compact: return kCompactTileWidth;
    default: return group_size;
  }
}

// Whether neighbouring threads read more closely together on different targets than on one.
bool folds_columns(const Extents& block, const Shape& space, uint32_t element_bytes) {
  const bool is_tall = block[1] > 1 || block[2] > 1 || block[3] > 1;
  return is_tall && block[0] < space.extents[0] &&
         uint64_t{block[0]} * element_bytes < kSectorBytes;
}

}  // namespace

uint32_t group_size_of(LaunchKind kind, const Limits& limits) {
  uint32_t wanted = kind == LaunchKind::Batch ? kBatchGroupSize : kMapGroupSize;
  if (kind == LaunchKind::Chain) wanted = kChainGroupSize;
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

// Most types have the same, so that their folds can share the threads that hold a row.
uint32_t fold_run_length(uint32_t element_bytes) {
  uint32_t length = std::max(whole_run_length({element_bytes, {}}), kCommonRunLength);
  while (length > 1 && length * element_bytes > kMaxRunBytes) length /= 2;
  return length;
}

Extents block_of(const Shape& space, const Shape& target) {
  Extents block = space.extents;
  for (uint32_t axis = 0; axis < ir::kMaxRank; axis++) block[axis] /= target.extents[axis];
  return block;
}

Extents block_of(const ir::Kernel& kernel, const Step& step) {
  return block_of(step.space,
                  step.operands[kernel.params[kernel.reduction->target()].binding].shape);
}

bool is_stretch(const Extents& block, const Extents& space) {
  uint32_t axis = 0;
  while (axis < ir::kMaxRank - 1 && block[axis] == space[axis]) axis++;
  return std::all_of(block.begin() + axis + 1, block.end(), [](uint32_t n) { return n == 1; });
}

uint64_t max_split_tiles(const Limits& limits) {
  return limits.compute_units * kFoldGroupsPerUnit / 2;
}

Geometry fold_geometry(const ir::Kernel& kernel, const Step& step, LaunchKind kind,
                       const Limits& limits) {
  const ir::Param& target = kernel.params[kernel.reduction->target()];
  return fold_geometry(target.layout.size, step.space, step.operands[target.binding].shape, kind,
                       limits);
}

Geometry fold_geometry(uint32_t element_bytes, const Shape& space, const Shape& target,
                       LaunchKind kind, const Limits& limits) {
  const Extents block = block_of(space, target);
  const uint64_t length = Shape{block}.count();
  const uint64_t targets = target.count();
  const uint64_t run = fold_run_length(element_bytes);
  const bool by_columns = folds_columns(block, space, element_bytes);

  // What could be batched gets a tree that fits a batch's group, batched or not.
  const bool is_small = space.count() <= plan::kMaxBatchedInstances;
  uint64_t lanes = group_size_of(is_small ? LaunchKind::Batch : LaunchKind::Map, limits);
  if (by_columns) {
    // Fewer columns side by side, if that lets long ones stay on chip and they still fill a sector.
    uint64_t width = std::bit_floor(lanes * kHeldElements / length);
    if (width < kSectorLanes || width > kCoalescingLanes) width = kCoalescingLanes;
    lanes /= std::min({lanes, width, std::bit_ceil(targets)});
  } else if (targets >= 4 * max_split_tiles(limits)) {
    lanes = std::min(lanes, std::max(kCoalescingLanes, std::bit_ceil(length / kLaneElements)));
  }
  lanes = std::clamp<uint64_t>(std::bit_floor(length / (run * kRunsPerLane)), 1, lanes);

  const uint64_t tile_targets = group_size_of(kind, limits) / lanes;
  const uint64_t tiles = divide_up(targets, tile_targets);
  const bool is_ragged = (is_stretch(block, space.extents) ? length : block[0]) % run != 0;
  const bool has_single_runs =
      is_ragged && !is_small && !by_columns && targets > 1 && lanes >= kSectorLanes;
  uint64_t part_length = length;
  if (targets > 1 && length <= lanes * kHeldElements) {
    const bool is_cut = !is_small && length > lanes * kUnsplitElements;
    if (is_cut) part_length = round_up(divide_up(length, kHeldParts), lanes * run);
  } else if (!is_small && tiles <= max_split_tiles(limits)) {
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
          .run_length = has_single_runs ? 1 : run,
          .parts = parts,
          .part_length = part_length};
}

}  // namespace freshet::backend::gpu::schedule
