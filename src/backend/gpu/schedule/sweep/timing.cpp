#include "backend/gpu/schedule/sweep/timing.h"

#include <algorithm>
#include <cmath>

#include "backend/gpu/schedule/sweep/halo_exchange.h"

namespace freshet::backend::gpu::schedule::sweep {
namespace {

// One compute unit, which no driver describes this closely. Fitted to an H100.
constexpr double kLanes = 128;           // simple instructions in a cycle
constexpr double kExchangeLanes = 32;    // words shuffled, or moved in or out of shared memory
constexpr double kMemoryBytes = 11.5;    // its share of the bandwidth
constexpr double kCacheBytes = 22;       // likewise, for streams that fit in the cache
constexpr double kTransposedBytes = 34;  // likewise, through shared memory and its barriers
constexpr double kHostLaunch = 9000;     // the host starts no more launches than one in so long
constexpr double kHostCall = 350;        // and takes this over each call that a launch stands for
constexpr double kLaunchLatency = 8000;  // from the end of one launch to work on the next
constexpr double kLoadLatency = 2000;
constexpr double kStalledThreads = 80;  // so many of a unit's threads, in effect, always wait
constexpr double kHaloMisses = 0.5;     // the share of a halo's loads that go to memory
constexpr double kPickingPenalty = 0.1;
constexpr double kNarrowPenalty = 0.05;  // for each cell, where a thread moves its cells singly
constexpr double kRaggedCost = 12;       // of moving such a cell
constexpr double kRowChoiceCost = 3;     // in a tile, whose cells outnumber the predicate registers
constexpr double kSpillCost = 16;        // in exchanges, for each register too many

constexpr uint32_t kWarp = 32;
constexpr uint32_t kRegisterFile = 65536;
constexpr uint32_t kMaxRegisters = 240;  // of 255, since the estimate is rough
constexpr uint32_t kThreadGrain = 128;   // threads become resident so many at a time
constexpr uint32_t kResidentThreads = 2048;
constexpr uint32_t kResidentGroups = 32;

constexpr uint32_t kScratchRegisters = 24;
constexpr uint32_t kRaggedRegisters = 6;  // for each column, where each has its own edges
constexpr uint32_t kGatherCost = 4;       // of a neighbour in a plain map
constexpr uint32_t kInstanceCost = 16;    // of finding and storing an instance there
constexpr uint32_t kRowCost = 16;         // likewise for a thread's row

// Work of different kinds overlaps, but not perfectly.
double overlapped(double a, double b) { return std::cbrt(a * a * a + b * b * b); }

double launched(double work, uint32_t calls) {
  return std::max(kHostLaunch + calls * kHostCall, kLaunchLatency + work);
}

double weighted(uint32_t cost, uint32_t double_cost, const Limits& limits) {
  return cost + double_cost * (limits.double_slowdown - 1.0);
}

double instances_per_unit(const Shape& space, const Limits& limits) {
  return static_cast<double>(space.count()) / limits.compute_units;
}

// Both count bytes for each instance.
double moving(double moved, uint32_t stored, const Shape& space, const Limits& limits) {
  const bool is_cached = 2 * space.count() * stored <= limits.cache_bytes;
  return instances_per_unit(space, limits) * moved / (is_cached ? kCacheBytes : kMemoryBytes);
}

uint32_t occupied_lanes(const Blocking& blocking) {
  return divide_up(blocking.group_size(), kWarp) * kWarp;
}

// What one thread does for a row, or for its tile.
struct Work {
  double instructions = 0;
  double exchanges = 0;
  uint32_t registers = 0;  // that it gets
};

Work work_of(const Demand& demand, const Cover& cover, const Limits& limits) {
  const Blocking& blocking = cover.blocking;
  const uint32_t cells = blocking.cell_count();
  const bool clamps = demand.stops_at_edges && (blocking.streams() || !blocking.has_interior);
  Work work{.instructions =
                cells * weighted(demand.cost_in(blocking), demand.double_cost, limits) + kRowCost};
  uint32_t shared_words = 0;
  for (uint32_t axis = 0; axis < cover.spread_axes(); axis++) {
    const uint32_t words = demand.passed_words[axis] * blocking.cells[1 - axis];
    if (axis != 0 || !shuffles_along_x(blocking, limits)) shared_words += words;
    work.exchanges += words;
    if (clamps) work.instructions += blocking.whole ? words : words * blocking.cells[axis];
  }
  work.exchanges += shared_words;
  work.instructions += work.exchanges + (blocking.whole ? 0 : cells * kRaggedCost);

  uint32_t wanted = kScratchRegisters + (blocking.whole ? 0 : kRaggedRegisters * blocking.cells[0]);
  if (blocking.streams()) {
    wanted += cells * (demand.held_words + demand.live_words * (2 + blocking.prefetch)) +
              blocking.cells[1] * demand.ghost_words + shared_words / 2;
    if (blocking.unroll <= demand.window_rows)
      work.instructions += 1.0 * cells * demand.held_words / blocking.unroll;
  } else {
    work.instructions += kRowChoiceCost * cells * demand.choices;
    const uint32_t rim = demand.ghost_words > 0 ? 2 * (blocking.cells[0] + blocking.cells[1]) : 0;
    wanted += demand.live_words * (cells + rim) * 5 / 4;
  }
  work.registers = std::min({wanted, kMaxRegisters, kRegisterFile / occupied_lanes(blocking)});
  work.exchanges += kSpillCost * (wanted - work.registers);
  return work;
}

uint32_t resident_groups(const Work& work, const Blocking& blocking) {
  const uint32_t threads = kRegisterFile / work.registers / kThreadGrain * kThreadGrain;
  return std::clamp(std::min(threads, kResidentThreads) / occupied_lanes(blocking), 1U,
                    kResidentGroups);
}

}  // namespace

double plain_cycles(std::span<const plan::Stage> stages, const Shape& space, const Limits& limits) {
  const double rounds = instances_per_unit(space, limits) / kLanes;
  const auto arithmetic = [&](const plan::Stage& stage) {
    return weighted(stage.cost, stage.double_cost, limits);
  };
  const plan::Stage& first = stages.front();
  // Doubles have units of their own, which the gathers do not occupy.
  const double gathering = first.cost + first.neighbours * kGatherCost + kInstanceCost;
  const uint32_t bytes = first.read_bytes() + first.written_bytes;
  // Single fields of wide elements in other planes bring their whole sectors along.
  const bool picks_fields = first.widest_element > kWidestAccess && first.halo.span(2) > 0 &&
                            first.neighbours * sizeof(uint32_t) <= first.stencil_bytes;
  const double moved = bytes * (picks_fields ? 1 + kPickingPenalty : 1);
  double cycles = launched(std::max(rounds * std::max(arithmetic(first), gathering),
                                    moving(moved, bytes, space, limits)),
                           1);
  for (const plan::Stage& stage : stages.subspan(1)) cycles += rounds * arithmetic(stage);
  return cycles;
}

uint32_t resident_groups(const Demand& demand, const Cover& cover, const Limits& limits) {
  return resident_groups(work_of(demand, cover, limits), cover.blocking);
}

double swept_cycles(const Demand& demand, const Cover& cover, const Shape& space,
                    const Limits& limits) {
  const Blocking& blocking = cover.blocking;
  const Work work = work_of(demand, cover, limits);
  const uint64_t resident = resident_groups(work, blocking);
  const Geometry geometry = cover.geometry(space, resident * limits.compute_units);
  const uint64_t groups = divide_up(geometry.groups, limits.compute_units);
  const double rows =
      blocking.streams() ? static_cast<double>(geometry.band_rows + cover.warm_up_rows()) : 1;

  const auto lanes = static_cast<double>(occupied_lanes(blocking));
  const double together = lanes * static_cast<double>(std::min(groups, resident));
  const double busy = static_cast<double>(groups) * rows * lanes *
                      (1 + kStalledThreads / together) *
                      std::max(work.instructions / kLanes, work.exchanges / kExchangeLanes);
  const double waiting = static_cast<double>(divide_up(groups, resident)) * rows * kLoadLatency /
                         (1 + blocking.prefetch);

  const double covered = static_cast<double>(geometry.groups) * rows * blocking.group_size() *
                         blocking.cell_count() / static_cast<double>(space.count());
  const uint32_t bytes = demand.read_bytes + demand.written_bytes;
  double moved = bytes + kHaloMisses * demand.read_bytes * (covered - 1);
  if (!blocking.whole) moved *= 1 + kNarrowPenalty * blocking.cells[0];
  double memory = moving(moved, bytes, space, limits);

  // Transposing hides behind other strips, but not in a plane's few groups, or a word at a time.
  if (cover.transposed_bytes != 0 &&
      (cover.spread_axes() > 1 || space.extents[0] % kTransposedGrain != 0)) {
    memory += covered * instances_per_unit(space, limits) * bytes / kTransposedBytes;
  }

  // A tile that is alone on its unit loads, computes and stores in turn.
  if (!blocking.streams() && resident == 1)
    return launched(overlapped(busy, waiting) + memory, demand.steps);
  return launched(overlapped(overlapped(busy, waiting), memory), demand.steps);
}

}  // namespace freshet::backend::gpu::schedule::sweep
