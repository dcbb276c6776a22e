#include "backend/gpu/schedule/total/tiles.h"

#include <algorithm>
#include <bit>
#include <limits>
#include <numeric>

#include "backend/gpu/schedule/exchange.h"
#include "backend/gpu/schedule/memory.h"
#include "backend/gpu/schedule/sweep/cost.h"
#include "ir/totals.h"
#include "support/numbers.h"

namespace freshet::backend::gpu::schedule::total {
namespace {

constexpr uint32_t kTotalGroupSize = 128;
// In trips.
constexpr uint64_t kTileOverhead = 1;
constexpr uint64_t kClosingOverhead = 4;

constexpr uint32_t kMaxRunsInTrip = 8;
constexpr uint32_t kLoopsInTrip = 4;       // which run one by one
constexpr uint32_t kLooksInTrip = 28;      // of a column: more take too many registers
constexpr uint32_t kTripBytes = 192;       // that a lane has in flight
constexpr uint32_t kPlainTripCost = 1200;  // of all its instances
constexpr uint32_t kStencilTripCost = 2800;
constexpr uint32_t kCheapStencilCost = 90;  // of an instance that three lanes may as well repeat
constexpr uint32_t kClosingWords = 8;
// Of more than so many times the cache, little is left for the next launch, and hints cost 3 to
// 10%.
constexpr uint64_t kMaxHintedCaches = 2;

// What a stencil's thread can hold, and its positions reach.
constexpr uint32_t kMaxHaloSpan = 4;
constexpr uint32_t kMaxHeldWords = 16;  // for each column
constexpr uint32_t kMaxSweptExtent = 1U << 30;
// Against a map of the same calls: a stencil in a plain reduction loads each neighbour by itself.
constexpr double kGatheringPenalty = 1.25;

uint32_t looks_in(const ir::Kernel& kernel) {
  return std::ranges::count(kernel.body.instrs, ir::Op::Neighbour, &ir::Instr::op);
}

// Whether runs of this length can be moved together.
bool can_pack(const ir::Kernel& kernel, const Step& step, const Variant& facts, uint32_t length,
              bool ignores_rows) {
  if (ignores_rows || !facts.aligned) return facts.aligned;
  return step.space.extents[0] % length == 0 &&
         std::ranges::all_of(kernel.params, [&](const ir::Param& param) {
           if (param.role != ir::Role::Input && param.role != ir::Role::Output) return true;
           const uint64_t pitch = step.operands[param.binding].stride(1) * param.layout.size;
           return facts.rank == 1 ||
                  pitch % std::gcd(kWidestAccess, length * param.layout.size) == 0;
         });
}

bool gains_by_hints(const ir::Kernel& kernel, const Step& step, const Limits& limits) {
  uint64_t bytes = 0;
  for (const ir::Param& param : kernel.params) {
    if (param.role == ir::Role::Input || param.role == ir::Role::Output) bytes += param.layout.size;
  }
  return limits.takes_cache_hints &&
         bytes * step.space.count() <= kMaxHintedCaches * limits.cache_bytes;
}

// The most of these units, as a power of two, that stay within a trip's loads and code.
uint32_t affordable_units(uint32_t most, uint32_t instances_each, const Profile& profile,
                          uint32_t budget) {
  const auto is_too_much = [&](uint32_t instances) {
    return instances * profile.bytes_read > kTripBytes || instances * profile.cost > budget;
  };
  while (most > 1 && is_too_much(most * instances_each)) most /= 2;
  return most;
}

// Long tiles spend less on starting and ending, and short ones end together. A lane keeps each
// trip's result, which limits them.
uint32_t trips_for(const Tiles& tiles, uint64_t length, uint64_t strips, const Demand& demand) {
  const uint64_t overhead =
      demand.warm_up_rows * tiles.strip_width() + kTileOverhead * tiles.trip_length();
  uint32_t best = 1;
  uint64_t least = UINT64_MAX;
  for (uint32_t trips = 1; trips <= tiles.lanes; trips *= 2) {
    const uint64_t own = uint64_t{trips} * tiles.trip_length();
    const uint64_t groups = strips * divide_up(length, own * tiles.warps());
    const uint64_t closing =
        groups > 1 ? kClosingOverhead * tiles.trip_length() * demand.places : 0;
    const uint64_t time =
        (std::max(groups, demand.places) + demand.places / 2) * (own + overhead) + closing;
    if (time < least) best = trips;
    least = std::min(least, time);
  }
  return best;
}

// The work that is done for the halo is done again, and layers share nothing. Bytes are counted
// as they are for maps.
plan::Stage as_one_stage(std::span<const plan::Stage> stages, ir::Halo& halo,
                         uint32_t& held_words) {
  plan::Stage all;
  for (size_t i = stages.size(); i-- > 0;) {
    const plan::Stage& stage = stages[i];
    const uint32_t cells = (kCellsAcross + halo.span(0)) * (1 + halo.span(2));
    all.cost += (stage.cost + stage.neighbours) * cells / kCellsAcross;
    all.double_cost += stage.double_cost * cells / kCellsAcross;
    if (i == 0 || stage.neighbours > 0) {
      all.private_bytes = std::max(all.private_bytes, stage.stencil_bytes + stage.private_bytes);
      all.written_bytes = std::max(all.written_bytes, stage.written_bytes);
    }
    held_words += divide_up(stage.stencil_bytes, 4U) * stage.halo.span(1) * (1 + halo.span(2));
    halo = halo + stage.halo;
  }
  return all;
}

}  // namespace

// The length of a run travels as the blocking, which no other reduction has, and hints as `ragged`.
Tiles::Tiles(const Variant& variant, const Limits& limits)
    : group_size(std::min(kTotalGroupSize, std::bit_floor(limits.max_group_size))),
      lanes(std::min(kWarpSize, group_size)),
      run_length(Strategy::of(variant).blocking),
      runs(Strategy::of(variant).instances / run_length),
      is_line(Strategy::of(variant).tiling == Tiling::Flat),
      is_packed(Strategy::of(variant).packed),
      gives_hints(Strategy::of(variant).ragged) {}

bool is_total(const ir::Kernel& kernel, const Step& step) {
  if (!kernel.reduction || step.space.count() <= plan::kMaxBatchedInstances) return false;
  const ir::Param& target = kernel.params[kernel.reduction->target()];
  return target.layout.size <= ir::kMaxTotalBytes &&
         step.operands[target.binding].shape.count() == 1;
}

bool is_total(const ir::Kernel& kernel, const Variant& variant) {
  const Strategy strategy = Strategy::of(variant);
  return kernel.reduction && strategy.blocking != 0 &&
         (strategy.tiling == Tiling::Flat || strategy.tiling == Tiling::Blocks);
}

bool looks_around(const ir::Kernel& kernel) { return looks_in(kernel) > 0; }

Variant choose(const ir::Kernel& kernel, const Profile& profile, const Step& step,
               const Limits& limits) {
  const Variant facts = facts_of(kernel, step);
  const bool is_line = !kernel.reduction->commutative || !ir::has_strips(step.space);
  const uint32_t looks = looks_in(kernel);
  const bool is_stencil = looks > 0;
  const bool is_one_run = is_line && facts.contiguous && !is_stencil;

  uint32_t run = is_stencil ? kCellsAcross : std::min(profile.run_length, kCellsAcross);
  if (!is_stencil && (profile.has_loop || run * profile.cost > kPlainTripCost)) run = 1;
  const bool is_packed = can_pack(kernel, step, facts, run, is_one_run) &&
                         ir::reduced_box(kernel, step.space, step.scalars).origin[0] % run == 0;
  // Narrow loads of neighbours meet in the cache, but such stores are slow.
  const bool stores = std::ranges::count(kernel.params, ir::Role::Output, &ir::Param::role) > 0;
  const bool keeps_runs = is_stencil ? profile.cost > kCheapStencilCost
                                     : is_one_run && !stores && !kernel.reduction->box;
  if (!is_packed && !keeps_runs) run = 1;
  uint32_t instances = kLoopsInTrip;
  if (is_stencil) {
    const uint32_t rows = std::bit_floor(std::clamp(kLooksInTrip / looks, 1U, kMaxRunsInTrip));
    instances = kCellsAcross * affordable_units(rows, kCellsAcross, profile, kStencilTripCost);
  } else if (!profile.has_loop) {
    instances = run * affordable_units(run == 1 ? 2 * kMaxRunsInTrip : kMaxRunsInTrip, run, profile,
                                       kPlainTripCost);
  }

  Variant variant = choose_map(kernel, profile, step, limits);
  const Strategy strategy{.tiling = is_line ? Tiling::Flat : Tiling::Blocks,
                          .instances = static_cast<uint8_t>(instances),
                          .packed = is_packed && run > 1,
                          .covered = Strategy::of(variant).covered,
                          .blocking = static_cast<uint8_t>(run),
                          .ragged = gains_by_hints(kernel, step, limits)};
  if (is_one_run && !profile.uses_position) variant.rank = 1;
  variant.contiguous = is_one_run;
  variant.aligned = facts.aligned && (strategy.packed || profile.has_wide_elements);
  variant.strategy = strategy.bits();
  return variant;
}

uint32_t closing_run_length(uint32_t words) {
  return std::bit_floor(std::max(kClosingWords / words, 1U));
}

// Tiles start at the corner of the box, and so may jut out of the space on all sides.
Geometry geometry_of(const Tiles& tiles, const Shape& space, const ir::Box& box,
                     const Demand& demand) {
  Geometry geometry;
  uint64_t start = box.origin[0];  // of a strip, in numbers
  uint64_t length = space.count();
  uint64_t counted = box.shape.count();
  uint64_t layers = 1;
  if (!tiles.is_line) {
    const uint64_t width = tiles.strip_width();
    geometry.idle_tiles = divide_up(box.origin[0], width);
    geometry.left = geometry.idle_tiles * width - box.origin[0];
    geometry.tiles = divide_up(geometry.left + space.extents[0], width);
    geometry.counted_tiles = divide_up(box.shape.extents[0], width);
    geometry.idle_layers = box.origin[2];
    geometry.counted_strips = geometry.counted_tiles * box.shape.extents[2] * box.shape.extents[3];
    layers = uint64_t{space.extents[2]} * space.extents[3];
    start = box.origin[1] * width;
    length = space.extents[1] * width;
    counted = box.shape.extents[1] * width;
  }
  geometry.trips = trips_for(tiles, length, geometry.tiles * layers, demand);
  const uint64_t part = geometry.trips * tiles.trip_length() * tiles.warps();
  geometry.idle_parts = divide_up(start, part);
  const uint64_t before = geometry.idle_parts * part - start;
  (tiles.is_line ? geometry.left : geometry.top) =
      tiles.is_line ? before : before / tiles.strip_width();
  geometry.parts = divide_up(before + length, part);
  geometry.counted_parts = divide_up(counted, part);
  geometry.part_bits = std::bit_width(geometry.counted_parts - 1);
  geometry.groups = geometry.tiles * layers * geometry.parts;
  geometry.closing_trips =
      std::bit_ceil(divide_up(geometry.counted_strips << geometry.part_bits,
                              tiles.group_size * closing_run_length(demand.words)));
  return geometry;
}

double estimate(const plan::Group& group, const Limits& limits) {
  const Shape& space = group.space;
  if (!group.is_sweep) {
    return sweep::estimate(group, limits) *
           (group.stages[0].neighbours > 0 ? kGatheringPenalty : 1);
  }
  ir::Halo halo;
  uint32_t held_words = 0;
  const plan::Stage all = as_one_stage(group.stages, halo, held_words);
  bool fits = (ir::has_strips(space) || space.count() == space.extents[0]) &&
              space.extents[3] == 1 && std::ranges::max(space.extents) <= kMaxSweptExtent &&
              held_words <= kMaxHeldWords;
  for (uint32_t axis = 0; axis < ir::kMaxStencilRank; axis++) {
    fits &= halo.span(axis) <= std::min(kMaxHaloSpan * (axis == 2 ? 1 : 2), space.extents[axis]);
  }
  return fits ? sweep::estimate({{&all, 1}, space}, limits)
              : std::numeric_limits<double>::infinity();
}

}  // namespace freshet::backend::gpu::schedule::total
