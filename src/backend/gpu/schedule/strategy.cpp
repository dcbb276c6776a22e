#include "backend/gpu/schedule/strategy.h"

#include <algorithm>

#include "backend/gpu/schedule/geometry.h"
#include "backend/gpu/schedule/wide_map.h"
#include "ir/analysis/bounds.h"

namespace freshet::backend::gpu::schedule {
namespace {

constexpr uint32_t kExpansionBudget =
    1200;  // cost of all the instances that a thread has in flight
constexpr uint32_t kSpreadInstances = 4;
constexpr uint32_t kMaxFoldedRuns = 4;
constexpr uint32_t kFoldBytesInFlight = 128;
// With fewer instances than this for each compute unit, threads are idle and only latency counts.
constexpr uint64_t kBusyInstancesPerUnit = 1024;

uint32_t rounded_rank(uint32_t rank) { return rank <= 2 ? rank : ir::kMaxRank; }

bool meets_bounds(const Profile& profile, const Step& step) {
  return !profile.bounds.empty() && std::ranges::all_of(profile.bounds, [&](const Bound& bound) {
    return step.operands[bound.operand].shape.extents[bound.axis] >= bound.extent;
  });
}

bool tables_fit(const ir::Kernel& kernel, const Profile& profile, const Step& step,
                const Limits& limits) {
  // NVIDIA's caches serve a uniform read of global memory just as fast.
  if (limits.is_nvidia) return false;
  // Each table is bound as the whole buffer that they share.
  const uint64_t count = profile.tables.size();
  if (count == 0 || count > kMaxTables || count >= limits.constant_buffers ||
      count * kMaxTables * kMaxTableBytes > limits.constant_bytes) {
    return false;
  }
  return std::ranges::all_of(profile.tables, [&](uint32_t slot) {
    const ir::Param& param = kernel.params[slot];
    const Operand& table = step.operands[param.binding];
    return table.is_contiguous() && table.shape.count() * param.layout.size <= kMaxTableBytes;
  });
}

uint32_t affordable(uint32_t instances, const Profile& profile) {
  while (instances > 1 && instances * profile.cost > kExpansionBudget) instances /= 2;
  return profile.has_loop ? 1 : instances;
}

Strategy map_strategy(const Profile& profile, const Variant& facts, bool is_busy,
                      const Limits& limits) {
  // On a flat line every position costs a division, which pays only to regain alignment.
  const bool prefers_rows =
      is_busy && facts.rank > 1 && profile.uses_position && facts.rows_aligned;
  Strategy strategy;
  if (facts.rank > 1 && profile.diverges) {
    strategy.tiling = Tiling::Compact;
  } else if (facts.rank > 1 && profile.indexes_by_position) {
    strategy.tiling = Tiling::Blocks;
  } else if (facts.contiguous && !prefers_rows) {
    strategy.tiling = Tiling::Flat;
  }
  const bool is_aligned = strategy.tiling == Tiling::Flat ? facts.aligned : facts.rows_aligned;
  // Neighbouring lanes must be neighbouring instances for accesses by position to coalesce.
  const bool packs = is_aligned && !profile.indexes_by_position;
  const uint32_t wanted =
      packs ? profile.run_length : std::min(kSpreadInstances, profile.run_length);
  strategy.instances = is_busy ? affordable(wanted, profile) : 1;
  strategy.packed = packs && strategy.instances > 1;
  if (is_busy && !profile.has_loop && has_streams_to_transpose(profile, is_aligned, limits)) {
    strategy.instances = 1;
    strategy.packed = true;
  }
  return strategy;
}

Strategy fold_strategy(const ir::Kernel& kernel, const Profile& profile, const Step& step,
                       const Variant& facts, const Limits& limits) {
  const Geometry geometry = fold_geometry(kernel, step, LaunchKind::Map, limits);
  const Extents block = block_of(kernel, step);
  const uint32_t whole_run = fold_run_length(kernel.params[kernel.reduction->target()].layout.size);
  const uint32_t run = geometry.run_length;
  Strategy strategy{.split = geometry.parts > 1, .ragged = run != whole_run};
  if (block[1] == geometry.block_length) strategy.tiling = Tiling::Blocks;
  if (is_stretch(block, step.space.extents)) strategy.tiling = Tiling::Flat;

  uint32_t runs = kMaxFoldedRuns * whole_run / run;
  while (runs > 1 && runs * run * profile.bytes_read > kFoldBytesInFlight) runs /= 2;
  const uint32_t instances = affordable(runs * run, profile);
  if (instances < run) return strategy;
  strategy.instances = instances;
  if (strategy.tiling == Tiling::Flat && facts.contiguous) {
    strategy.packed = facts.aligned && (geometry.targets == 1 || geometry.block_length % run == 0);
  } else {
    strategy.packed = facts.rows_aligned && block[0] % run == 0;
  }
  return strategy;
}

}  // namespace

bool leaves_headroom(const ir::Kernel& kernel, const Step& step) {
  const auto fits = [](const Shape& shape) { return shape.count() <= ir::kMaxNarrowExtent; };
  return fits(step.space) &&
         std::ranges::all_of(std::span(step.operands, kernel.operand_count), fits, &Operand::shape);
}

Variant choose_map(const ir::Kernel& kernel, const Profile& profile, const Step& step,
                   const Limits& limits) {
  const Variant facts = facts_of(kernel, step);
  const bool is_busy = step.space.count() >= limits.compute_units * kBusyInstancesPerUnit;
  Strategy strategy = kernel.reduction ? fold_strategy(kernel, profile, step, facts, limits)
                                       : map_strategy(profile, facts, is_busy, limits);
  const bool narrow = facts.narrow && leaves_headroom(kernel, step);
  strategy.covered = narrow && meets_bounds(profile, step);
  strategy.tables = is_busy && tables_fit(kernel, profile, step, limits);

  const bool ignores_shape =
      !kernel.reduction && strategy.tiling == Tiling::Flat && !profile.uses_position;
  return {.rank = ignores_shape ? 1 : rounded_rank(facts.rank),
          .contiguous = facts.contiguous,
          .aligned = facts.aligned && (strategy.packed || profile.has_wide_elements),
          .rows_aligned = !kernel.reduction && strategy.transposes() &&
                          strategy.tiling != Tiling::Flat && facts.rows_aligned,
          .narrow = narrow,
          .congruent = narrow ? facts.congruent & profile.indexed_in_space : 0,
          .strategy = strategy.bits()};
}

Variant choose_group(const ir::Kernel& kernel, const Profile& profile, const Step& step) {
  const Variant facts = facts_of(kernel, step);
  const bool narrow = facts.narrow && leaves_headroom(kernel, step);
  const Strategy strategy{.covered = narrow && meets_bounds(profile, step),
                          .ragged = step.space.count() % kernel.group_size != 0};
  return {.rank = facts.contiguous && !profile.uses_position ? 1 : rounded_rank(facts.rank),
          .contiguous = facts.contiguous,
          .aligned = facts.aligned,
          .rows_aligned = facts.rows_aligned,
          .narrow = narrow,
          .congruent = narrow ? facts.congruent & profile.indexed_in_space : 0,
          .strategy = strategy.bits()};
}

Variant choose_batch(Steps steps) {
  uint32_t rank = 1;
  for (const Step& step : steps) {
    const Extents& extents = step.space.extents;
    if (extents[1] != 1) rank = std::max(rank, 2U);
    if ((extents[2] | extents[3]) != 1) rank = ir::kMaxRank;
  }
  const Strategy strategy{.tiling = rank == 1 ? Tiling::Flat : Tiling::Rows};
  return {.rank = rank, .contiguous = rank == 1, .strategy = strategy.bits()};
}

}  // namespace freshet::backend::gpu::schedule
