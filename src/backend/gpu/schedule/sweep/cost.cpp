#include "backend/gpu/schedule/sweep/cost.h"

#include <algorithm>
#include <limits>

#include "backend/gpu/schedule/memory.h"
#include "backend/gpu/schedule/sweep/halo_exchange.h"
#include "backend/gpu/schedule/sweep/timing.h"

namespace freshet::backend::gpu::schedule::sweep {
namespace {

constexpr uint32_t kMaxExtent = 1U << 30;    // so that positions in a halo fit 32 bits
constexpr uint32_t kMaxStripRow = 1U << 24;  // and the words of a row of wide elements
constexpr double kCyclesPerSecond = 1.75e9;

// These count simple instructions.
constexpr uint32_t kMaxCodeSize = 4000;
constexpr uint32_t kMaxLoopSize = 1250;    // beyond this a loop outgrows the instruction cache
constexpr uint32_t kMaxTurnSize = 1600;    // but to spare the moves is worth so much
constexpr uint32_t kPrefetchedCost = 480;  // of the work that hides a load

constexpr uint32_t kMaxUnroll = 8;
constexpr uint32_t kMaxPrefetch = 3;
constexpr uint64_t kMinTilesWithInterior = 8;  // for each compute unit

using Pair = std::array<uint8_t, kMaxSpreadAxes>;
constexpr Pair kLineCells[] = {{1, 1}, {2, 1}, {4, 1}, {8, 1}};
constexpr Pair kLineThreads[] = {{16, 1}, {32, 1}, {64, 1}, {128, 1}};
constexpr Pair kPlaneCells[] = {{1, 1}, {2, 1}, {4, 1}, {2, 2}, {4, 2}, {4, 4}, {4, 8}};
// Rows of 18 own 16, which divides the widths that people choose.
constexpr Pair kPlaneThreads[] = {{8, 8},   {16, 12}, {16, 16}, {16, 24}, {32, 8}, {32, 12},
                                  {32, 16}, {32, 24}, {18, 14}, {18, 21}, {18, 28}};
constexpr uint8_t kMaxStripCells = 4;

struct Choice {
  Cover cover;
  double cycles = std::numeric_limits<double>::infinity();
};

// A loop that is as long as its windows turns them without a move.
void choose_loop(const Demand& demand, Blocking& blocking) {
  const uint32_t row_cost = std::max(blocking.cell_count() * (demand.cost - demand.test_cost), 1U);
  blocking.prefetch = std::min<uint64_t>(divide_up(kPrefetchedCost, row_cost), kMaxPrefetch);
  const auto turn = [&] {
    return std::min(demand.window_rows + blocking.prefetch + 1, kMaxUnroll);
  };
  if (blocking.prefetch == kMaxPrefetch && turn() * row_cost > kMaxLoopSize) blocking.prefetch--;
  blocking.unroll =
      turn() * row_cost <= kMaxTurnSize ? turn() : std::max(kMaxLoopSize / row_cost, 1U);
}

// Wrapping costs next to nothing, and a second path is of no use if most groups take the first.
bool deserves_interior(const Demand& demand, Cover cover, const Shape& space,
                       const Limits& limits) {
  if (!cover.blocking.streams()) {
    return (demand.stops_at_edges || !cover.blocking.whole) &&
           cover.groups_across(space) >= kMinTilesWithInterior * limits.compute_units;
  }
  cover.blocking.has_interior = true;
  const uint64_t places = uint64_t{resident_groups(demand, cover, limits)} * limits.compute_units;
  return demand.stops_at_edges && cover.geometry(space, places).band_shift > 0;
}

bool is_possible(const Demand& demand, const Cover& cover, const Shape& space,
                 const Limits& limits) {
  const Blocking& blocking = cover.blocking;
  return cover.is_viable() && (!blocking.streams() || space.extents[0] <= kMaxStripRow) &&
         blocking.group_size() <= limits.max_group_size &&
         least_shared_bytes(cover) <= most_shared_bytes(limits) &&
         (blocking.cell_count() == 1 || blocking.cell_count() * demand.cost <= kMaxCodeSize) &&
         (!blocking.streams() || blocking.cells[0] <= kMaxStripCells);
}

Choice choose(const Demand& demand, uint32_t rank, const Shape& space, const Limits& limits) {
  using Pairs = std::span<const Pair>;
  Choice best{{{}, rank, demand.halo}};
  for (const bool streams : {false, true}) {
    const uint32_t axes = streams ? rank - 1 : rank;
    if (axes < 1 || axes > kMaxSpreadAxes) continue;
    for (const Pair& cells : axes == 1 ? Pairs(kLineCells) : Pairs(kPlaneCells)) {
      for (const Pair& threads : axes == 1 ? Pairs(kLineThreads) : Pairs(kPlaneThreads)) {
        Cover cover{{cells, threads}, rank, demand.halo};
        for (const ir::Layout& layout : demand.layouts) cover.admit(layout);
        if (streams) choose_loop(demand, cover.blocking);
        if (!is_possible(demand, cover, space, limits)) continue;
        cover.blocking.whole = cover.divides(space);
        cover.blocking.has_interior = deserves_interior(demand, cover, space, limits);
        const double cycles = swept_cycles(demand, cover, space, limits);
        if (cycles < best.cycles) best = {cover, cycles};
      }
    }
  }
  return best;
}

// The axes that have more than one instance, or along which something looks.
uint32_t rank_of(const Shape& space, const ir::Halo& halo) {
  uint32_t rank = ir::kMaxStencilRank;
  while (rank > 1 && space.extents[rank - 1] == 1 && halo.span(rank - 1) == 0) rank--;
  return rank;
}

}  // namespace

double estimate(const plan::Group& group, const Limits& limits) {
  const Shape& space = group.space;
  if (!group.is_sweep) return plain_cycles(group.stages, space, limits) / kCyclesPerSecond;
  if (space.extents[ir::kMaxStencilRank] > 1 || std::ranges::max(space.extents) > kMaxExtent) {
    return std::numeric_limits<double>::infinity();
  }
  Demand demand;
  for (const plan::Stage& stage : group.stages) demand.add(stage, rank_of(space, {}));
  return choose(demand, rank_of(space, demand.halo), space, limits).cycles / kCyclesPerSecond;
}

Cover best_cover(const ir::Kernel& kernel, const Shape& space, const Limits& limits) {
  const Demand demand = demand_of(kernel, rank_of(space, {}));
  return choose(demand, rank_of(space, demand.halo), space, limits).cover;
}

Variant variant_of(const ir::Kernel& kernel, const Step& step, const Cover& cover) {
  const Variant facts = facts_of(kernel, step);
  bool runs_are_aligned = facts.aligned;
  for (const ir::Param& param : kernel.params) {
    if (param.role != ir::Role::Input && param.role != ir::Role::Output) continue;
    uint32_t run = whole_run_length(param.layout);
    if (needs_transposing(param.layout, cover.blocking.cells[0], true)) {
      runs_are_aligned &= step.space.extents[0] % run == 0;
    } else {
      run = std::min<uint32_t>(run, cover.blocking.cells[0]);
    }
    runs_are_aligned &= cover.rank == 1 || step.operands[param.binding].stride(1) % run == 0;
  }
  return {.rank = cover.rank,
          .aligned = facts.aligned,
          .rows_aligned = runs_are_aligned,
          .narrow = facts.narrow && leaves_headroom(kernel, step),
          .strategy = cover.blocking.bits()};
}

}  // namespace freshet::backend::gpu::schedule::sweep
