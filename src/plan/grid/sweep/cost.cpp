#include "plan/grid/sweep/cost.h"

#include <algorithm>
#include <limits>

#include "plan/grid/memory.h"
#include "plan/grid/ranges.h"
#include "plan/grid/sweep/relay.h"

namespace freshet::plan::grid::sweep {
namespace {

// One compute unit, which no driver describes this closely. Times are in its cycles.
constexpr double kLanes = 128;           // simple instructions in a cycle
constexpr double kExchangeLanes = 32;    // words shuffled, or moved in or out of shared memory
constexpr double kMemoryBytes = 11;      // its share of the bandwidth
constexpr double kCacheBytes = 22;       // likewise, for streams that fit in the cache
constexpr double kHostLaunch = 7000;     // the host starts no more launches than one in so long
constexpr double kLaunchLatency = 5000;  // from one launch to the next, and through memory once
constexpr double kBarrierLatency = 60;
constexpr double kGroupStart = 100;
constexpr uint32_t kWarp = 32;
constexpr uint32_t kRegisterFile = 65536;
constexpr uint32_t kSchedulerLanes = 128;  // threads become resident so many at a time
constexpr uint32_t kResidentThreads = 2048;
constexpr uint32_t kResidentGroups = 32;
constexpr uint32_t kSaturatingThreads = 384;  // with fewer, latencies show
constexpr uint32_t kMaxRegisters = 255;

constexpr uint32_t kScratchRegisters = 24;
constexpr uint32_t kGatherCost = 4;     // of a neighbour in a plain map
constexpr uint32_t kInstanceCost = 16;  // of finding and storing an instance there
constexpr uint32_t kRowCost = 16;       // likewise for a thread's row
constexpr uint32_t kMaxCodeSize = 4000;
constexpr uint32_t kMaxUnrolledSize = 1100;  // beyond this a loop outgrows the instruction cache
constexpr uint32_t kMaxUnroll = 8;
constexpr uint32_t kPrefetchedCost = 600;  // of the work that hides a load
constexpr uint32_t kMaxPrefetch = 3;
constexpr uint64_t kMinGroupsWithInterior = 16;  // for each compute unit, counting tiles
constexpr double kWorthwhile = 0.9;              // a sweep must promise less than this share
constexpr uint32_t kMaxExtent = 1U << 30;        // so that positions in a halo fit 32 bits
constexpr double kNever = std::numeric_limits<double>::infinity();

using Pair = std::array<uint8_t, kMaxSpreadAxes>;
constexpr Pair kLineCells[] = {{1, 1}, {2, 1}, {4, 1}, {8, 1}};
constexpr Pair kLineThreads[] = {{16, 1}, {32, 1}, {64, 1}, {128, 1}};
constexpr Pair kPlaneCells[] = {{1, 1}, {2, 2}, {4, 2}, {4, 4}};
constexpr Pair kPlaneThreads[] = {{8, 8},   {16, 12}, {16, 16}, {16, 24},
                                  {32, 16}, {32, 24}, {32, 32}};

// Memory and arithmetic overlap, but not perfectly.
double overlapped(double a, double b) { return std::max(a, b) + std::min(a, b) / 4; }

class Model {
 public:
  Model(const Shape& space, const Limits& limits) : space_(space), limits_(limits) {}

  struct Choice {
    Cover cover;
    double cycles = kNever;
  };

  Choice choose(const Demand& demand, uint32_t rank) const {
    Choice best{{{}, rank, demand.reach}};
    for (const bool streams : {false, true}) {
      const uint32_t axes = streams ? rank - 1 : rank;
      if (axes < 1 || axes > kMaxSpreadAxes) continue;
      using Pairs = std::span<const Pair>;
      for (const Pair& cells : axes == 1 ? Pairs(kLineCells) : Pairs(kPlaneCells)) {
        for (const Pair& threads : axes == 1 ? Pairs(kLineThreads) : Pairs(kPlaneThreads)) {
          Cover cover{{cells, threads}, rank, demand.reach};
          if (streams) choose_loop(demand, cover.blocking);
          if (!fits(cover)) continue;
          note_edges(demand, cover);
          if (const double cycles = swept(demand, cover); cycles < best.cycles) {
            best = {cover, cycles};
          }
        }
      }
    }
    return best;
  }

  // A stage that looks at no neighbour would be fused with the one before.
  double plain(const SweepStage& stage, bool is_first) const {
    const uint32_t arithmetic = weighted(stage.cost, stage.double_cost);
    if (stage.neighbours == 0 && !is_first) return share() * arithmetic / kLanes;
    const uint32_t cost = arithmetic + stage.neighbours * kGatherCost + kInstanceCost;
    const double bytes = stage.stencil_bytes + stage.private_bytes + stage.written_bytes;
    return launched(std::max(share() * cost / kLanes, moving(bytes, bytes)));
  }

 private:
  bool fits(const Cover& cover) const {
    return cover.is_viable() && cover.blocking.group_size() <= limits_.max_group_size &&
           least_shared_bytes(cover) <= limits_.shared_bytes;
  }

  double share() const { return static_cast<double>(space_.count()) / limits_.compute_units; }
  static double launched(double work) { return std::max(kHostLaunch, kLaunchLatency + work); }

  uint32_t weighted(uint32_t cost, uint32_t double_cost) const {
    return cost + double_cost * (limits_.double_slowdown - 1);
  }

  // Both count bytes for each instance.
  double moving(double moved, double stored) const {
    const bool is_cached = 2 * stored * static_cast<double>(space_.count()) <=
                           static_cast<double>(limits_.cache_bytes);
    return share() * moved / (is_cached ? kCacheBytes : kMemoryBytes);
  }

  // A loop that is as long as its windows turns them without a move.
  static void choose_loop(const Demand& demand, Blocking& blocking) {
    const uint32_t row_cost = blocking.cell_count() * demand.cost + kRowCost;
    blocking.prefetch = std::min<uint64_t>(divide_up(kPrefetchedCost, row_cost), kMaxPrefetch);
    const uint32_t turn = std::min(demand.window_rows + blocking.prefetch + 1, kMaxUnroll);
    blocking.unroll = std::clamp(kMaxUnrolledSize / row_cost, 1U, turn);
  }

  void note_edges(const Demand& demand, Cover& cover) const {
    Blocking& blocking = cover.blocking;
    blocking.whole = cover.divides(space_);
    // Wrapping alone costs next to nothing.
    if (!demand.stops_at_edges && (blocking.whole || blocking.streams())) return;
    blocking.has_interior =
        blocking.streams() ||
        cover.groups_across(space_) >= kMinGroupsWithInterior * limits_.compute_units;
  }

  static uint32_t registers(const Demand& demand, const Blocking& blocking) {
    const uint32_t per_cell =
        demand.live_words * (2 + blocking.prefetch) + (blocking.streams() ? demand.held_words : 0);
    return blocking.cell_count() * per_cell + kScratchRegisters +
           (blocking.streams() ? blocking.cells[1] * demand.ghost_words : 0);
  }

  // What one thread does for a row, or for its tile.
  struct Work {
    double instructions = 0;
    double exchanges = 0;
    double barriers = 0;
  };

  Work work_of(const Demand& demand, const Cover& cover) const {
    const Blocking& blocking = cover.blocking;
    Work work;
    for (uint32_t axis = 0; axis < cover.spread_axes(); axis++) {
      const double words = demand.passed_words[axis] * blocking.cells[1 - axis];
      const bool shuffles = axis == 0 && shuffles_along_x(blocking, limits_);
      work.exchanges += shuffles ? words : 2 * words;
      if (!shuffles && words > 0) work.barriers = demand.steps;
    }
    const uint32_t cells = blocking.cell_count();
    work.instructions =
        cells * weighted(demand.cost, demand.double_cost) + kRowCost + work.exchanges;
    if (!blocking.streams()) return work;
    const uint32_t turns = divide_up(demand.window_rows, blocking.unroll);
    if (turns > 1) work.instructions += 1.0 * cells * demand.held_words / blocking.unroll;
    return work;
  }

  double swept(const Demand& demand, const Cover& cover) const {
    const Blocking& blocking = cover.blocking;
    const uint32_t threads = divide_up(blocking.group_size(), kWarp) * kWarp;
    const uint32_t wanted = registers(demand, blocking);
    const uint32_t granted = std::min({wanted, kMaxRegisters, kRegisterFile / threads});
    Work work = work_of(demand, cover);
    work.exchanges += 8.0 * (wanted - granted);  // spills go the same way, and further
    if (blocking.cell_count() * demand.cost > kMaxCodeSize && blocking.cell_count() > 1)
      return kNever;

    const uint64_t resident = std::min(
        {std::max(kRegisterFile / granted / kSchedulerLanes * kSchedulerLanes / threads, 1U),
         kResidentThreads / threads, kResidentGroups});
    const Geometry geometry = cover.geometry(space_, resident * limits_.compute_units);
    const uint64_t groups = divide_up(geometry.groups, limits_.compute_units);
    const double rows =
        blocking.streams() ? static_cast<double>(geometry.band_rows + cover.warm_up_rows()) : 1;
    const auto together = static_cast<double>(std::min(groups, resident));
    const double speed = std::min(1.0, (together * threads / kSaturatingThreads + 1) / 2);
    const double row =
        threads * overlapped(work.instructions / kLanes, work.exchanges / kExchangeLanes) / speed +
        work.barriers * kBarrierLatency / together;
    const double computing = static_cast<double>(groups) * std::max(rows * row, kGroupStart);

    const double covered = static_cast<double>(geometry.groups) * rows * threads *
                           blocking.cell_count() / static_cast<double>(space_.count());
    // Halos mostly come from the cache, and accesses that are not wide take more of them.
    const double bytes = demand.read_bytes + demand.written_bytes;
    const double halo_bytes = demand.read_bytes * (covered - 1) / 2;
    const double narrowness = blocking.whole ? 1 : 1.25;
    return launched(overlapped(computing, moving((bytes + halo_bytes) * narrowness, bytes)));
  }

  const Shape& space_;
  const Limits& limits_;
};

// The axes that have more than one instance, or along which something looks.
uint32_t rank_of(const Shape& space, const Reach& reach) {
  uint32_t rank = ir::kMaxStencilRank;
  while (rank > 1 && space.extents[rank - 1] == 1 && reach.span(rank - 1) == 0) rank--;
  return rank;
}

}  // namespace

size_t best_length(std::span<const SweepStage> stages, const Shape& space, const Limits& limits) {
  if (space.extents[ir::kMaxStencilRank] > 1 || std::ranges::max(space.extents) > kMaxExtent)
    return 1;
  const Model model(space, limits);
  Demand demand;
  double plain = 0;
  size_t best = 1;
  double best_share = kWorthwhile;
  // Nobody knows how long a loop takes, and so what repeating it in the halo would cost.
  for (size_t i = 0; i < stages.size() && !stages[i].has_loop; i++) {
    demand.add(stages[i], rank_of(space, {}));
    plain += model.plain(stages[i], i == 0);
    if (i == 0) continue;
    const double share = model.choose(demand, rank_of(space, demand.reach)).cycles / plain;
    if (share > best_share) continue;
    best_share = share;
    best = i + 1;
  }
  return best;
}

Cover best_cover(const ir::Kernel& kernel, const Shape& space, const Limits& limits) {
  const Demand demand = demand_of(kernel, rank_of(space, {}));
  return Model(space, limits).choose(demand, rank_of(space, demand.reach)).cover;
}

Variant variant_of(const ir::Kernel& kernel, const Step& step, const Cover& cover) {
  const Variant facts = facts_of(kernel, step);
  bool runs_are_aligned = facts.aligned;
  for (const ir::Param& param : kernel.params) {
    if (cover.rank == 1 || (param.role != ir::Role::Input && param.role != ir::Role::Output))
      continue;
    const uint64_t pitch = step.operands[param.binding].stride(1);
    runs_are_aligned &=
        pitch % std::min<uint32_t>(cover.blocking.cells[0], whole_run_length(param.layout)) == 0;
  }
  return {.rank = cover.rank,
          .aligned = facts.aligned,
          .rows_aligned = runs_are_aligned,
          .narrow = facts.narrow && leaves_headroom(kernel, step),
          .strategy = cover.blocking.bits()};
}

}  // namespace freshet::plan::grid::sweep
