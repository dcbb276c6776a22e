#include "backend/cpu/sweep/tiling.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "backend/cpu/team.h"
#include "backend/host/device.h"
#include "ir/totals.h"

namespace freshet::backend::cpu {
namespace {

// All in the work that Team counts.
constexpr double kLaunch = 0.3 * kWorkPerMicrosecond;
constexpr double kHandover = 6.0 * kWorkPerMicrosecond;  // of work to other threads
constexpr double kPhase = 0.04 * kWorkPerMicrosecond;
constexpr double kRow = 150;             // starting one in a phase, and padding its ends
constexpr double kRowFromMemory = 4000;  // until the processor prefetches it
constexpr double kRowOfMap = 1500;       // the gangs at its ends gather lane by lane
constexpr double kShuffledGather = 5;    // of one field
constexpr uint32_t kFoldedWord = 6;
constexpr uint32_t kShuffledWord = 5;
constexpr uint32_t kWidestPlainElement = 16;  // up to which that hides behind the memory
constexpr double kByteInOwnCache = 0.5;
constexpr double kByteInSharedCache = 1;
constexpr double kByteInMemory = 2.5;
constexpr double kByteOnBus = 1.25;  // to memory, for which all threads wait their turn

// Planes leave the rest of a core's own cache to the streams that pass through it. Being walked in
// order, they lose less in the shared cache than a small tile loses in its halo.
constexpr double kShareOfOwnCache = 0.75;
constexpr double kShareOfSharedCache = 0.25;
constexpr double kAmplePlaneBytes = 1.5 * (1 << 20);
// With this many tiles for each thread, smaller ones would even out little more.
constexpr uint64_t kEnoughTilesPerThread = 8;
constexpr double kLeastBand = ir::kTotalLeaf * ir::kLeafDepth;  // one part of a total

double cost_per_byte(double bytes, const Resources& resources) {
  if (bytes <= resources.own_cache_bytes) return kByteInOwnCache;
  if (bytes <= resources.shared_cache_bytes / 2.0) return kByteInSharedCache;
  return std::max(kByteInMemory, kByteOnBus * resources.threads);
}

double room_for_planes(const Resources& resources) {
  const double shared = kShareOfSharedCache * resources.shared_cache_bytes / resources.threads;
  return std::max(kShareOfOwnCache * resources.own_cache_bytes, std::min(shared, kAmplePlaneBytes));
}

class Tiler {
 public:
  Tiler(const Load& load, const plan::Shape& space, const Resources& resources)
      : load_(load),
        space_(space.extents),
        band_axis_(band_axis(space)),
        resources_(resources),
        byte_cost_(cost_per_byte(1.0 * space.count() * load.stream_bytes, resources)) {}

  // Makes the cheapest cut again and again, and keeps the best tiling that fits the cache.
  Tiling choose() const {
    std::optional<Tiling> best;
    Tiling tiling = tiles_of({space_[0], space_[1], space_[2]});
    while (true) {
      if (fits(tiling)) {
        if (!best || tiling.time < best->time) best = tiling;
        const bool is_enough = tiling.count() >= kEnoughTilesPerThread * resources_.threads;
        if (is_enough || resources_.threads == 1 || tile_time(tiling) < 2 * kHandover) break;
      }
      const std::optional<Tiling> finer = cheapest_cut(tiling);
      if (!finer) break;
      tiling = *finer;
    }
    if (load_.needs_bands && !best) tiling.time = HUGE_VAL;
    return best.value_or(tiling);
  }

 private:
  std::optional<Tiling> cheapest_cut(const Tiling& tiling) const {
    const auto total = [&](const Tiling& some) { return some.count() * tile_time(some); };
    std::optional<Tiling> cheapest;
    double least = 0;
    for (uint32_t axis = 0; axis < kSweepRank; axis++) {
      if (load_.needs_bands && axis != band_axis_) continue;
      const uint32_t unit = axis == 0 ? kTileAlignment : 1;
      const uint64_t units = divide_up(tiling.size[axis], unit);
      // A tile that is narrower than its halo saves little room and wastes much work.
      if (units == 1 || tiling.size[axis] <= halo_along(axis)) continue;
      const uint64_t count = tiling.counts[axis] + divide_up(tiling.counts[axis], 4);
      std::array<uint32_t, kSweepRank> size = tiling.size;
      size[axis] = std::min(divide_up(space_[axis], count * unit), units - 1) * unit;
      if (size[axis] + halo_along(axis) > space_[axis]) continue;
      const Tiling finer = tiles_of(size);
      if (load_.needs_bands && 1.0 * size[0] * size[1] * size[2] < kLeastBand) continue;
      const double price =
          std::log(total(finer) / total(tiling)) / std::log(1.0 * tiling.size[axis] / size[axis]);
      if (!cheapest || price < least) {
        cheapest = finer;
        least = price;
      }
    }
    return cheapest;
  }

  Tiling tiles_of(const std::array<uint32_t, kSweepRank>& size) const {
    Tiling tiling{.size = size};
    for (uint32_t axis = 0; axis < kSweepRank; axis++) {
      tiling.counts[axis] = divide_up(space_[axis], size[axis]);
    }
    const bool is_shared = tiling.count() > 1 && resources_.threads > 1;
    tiling.time = divide_up(tiling.count(), resources_.threads) * tile_time(tiling) +
                  (is_shared ? kHandover : 0);
    return tiling;
  }

  uint32_t halo_along(uint32_t axis) const {
    return load_.halo.before[axis] + load_.halo.after[axis];
  }

  // A tile that spans an axis needs no halo along it.
  uint32_t halo_of(const Tiling& tiling, uint32_t axis) const {
    return tiling.counts[axis] > 1 ? halo_along(axis) : 0;
  }

  bool fits(const Tiling& tiling) const {
    double bytes = load_.bytes_per_instance;
    for (uint32_t axis = 0; axis < kSweepRank; axis++) {
      bytes *= tiling.size[axis] + halo_of(tiling, axis);
    }
    return bytes <= room_for_planes(resources_);
  }

  // Of an average tile. The halo shrinks to nothing from phase to phase, so half of it counts.
  double tile_time(const Tiling& tiling) const {
    const auto extent = [&](uint32_t axis) {
      return 1.0 * space_[axis] / tiling.counts[axis] + 0.5 * halo_of(tiling, axis);
    };
    const bool is_scattered = tiling.counts[0] > 1 && byte_cost_ >= kByteInMemory;
    const double moving_a_row = extent(0) * load_.stream_bytes * (byte_cost_ + kByteInOwnCache) +
                                (is_scattered ? kRowFromMemory : kRow);
    const double computing_a_row = extent(0) * load_.work + load_.steps * kRow;
    return extent(1) * extent(2) * (moving_a_row + computing_a_row) + (load_.steps + 2) * kPhase;
  }

  const Load& load_;
  plan::Extents space_;
  uint32_t band_axis_;
  const Resources& resources_;
  double byte_cost_;
};

uint64_t arithmetic_of(const plan::Stage& stage) {
  return stage.cost * (stage.has_loop ? host::kGuessedIterations : 1);
}

// As a phase, whose loads and stores are all plain.
uint64_t work_of(const plan::Stage& stage) {
  return arithmetic_of(stage) + stage.neighbours + (stage.read_bytes() + stage.written_bytes) / 4;
}

uint64_t folding_of(const plan::Stage& stage) {
  return divide_up(stage.reduced_bytes, 4U) * uint64_t{kFoldedWord};
}

// Of taking its elements apart and putting them together.
uint64_t shuffling_of(const plan::Stage& stage) {
  const uint32_t words = (stage.private_bytes + stage.written_bytes) / sizeof(uint32_t);
  return stage.widest_element > kWidestPlainElement ? words * kShuffledWord : 0;
}

double time_as_map(std::span<const plan::Stage> stages, const plan::Shape& space,
                   const Resources& resources) {
  const plan::Stage& first = stages.front();
  const double instances = space.count();
  const double bytes = instances * (first.read_bytes() + first.written_bytes);
  const double row_ends = first.halo.span(0) > 0 ? kRowOfMap : 0;
  // Each gather tests for an edge, and elements with several fields are shuffled apart.
  const bool has_fields = first.stencil_bytes > sizeof(double);
  double work = work_of(first) + first.neighbours * (has_fields ? kShuffledGather : 1);
  work += static_cast<double>(shuffling_of(first) + folding_of(first));
  for (const plan::Stage& stage : stages.subspan(1)) work += arithmetic_of(stage);
  uint64_t row = space.extents[0];
  if (first.reduced_bytes > 0) row = std::min(row, ir::kTotalLeaf);  // each leaf starts one
  const double computing = instances * (work + row_ends / row) + bytes / 2;
  const double alone = std::max(computing, bytes * cost_per_byte(bytes, resources));
  return std::min(alone, alone / resources.threads + kHandover);
}

// A stage that looks at no neighbour is part of the phase before it.
Load load_of(std::span<const plan::Stage> stages) {
  Load load{};
  load.work = shuffling_of(stages.front());
  uint32_t written_bytes = 0;
  uint32_t term_bytes = 0;
  for (const plan::Stage& stage : stages) {
    // Kernels that take turns each step a part of the state, and all of it is stored.
    if (stage.neighbours > 0 && &*std::ranges::find(stages, stage) == &stage) {
      written_bytes += stage.written_bytes;
    }
    const uint32_t stored =
        std::max(stage.written_bytes, std::min(written_bytes, stage.read_bytes()));
    const bool is_phase = stage.neighbours > 0 || load.steps == 0;
    load.halo = load.halo + stage.halo;
    load.stream_bytes = std::max(load.stream_bytes, stage.read_bytes() + stored);
    // A total's term is made beside the state, and its operands need no planes of their own.
    const uint32_t held =
        stage.reduced_bytes > 0 ? 0 : std::max(stage.read_bytes(), stage.written_bytes);
    load.bytes_per_instance = std::max(load.bytes_per_instance, held);
    load.work += is_phase ? work_of(stage) : arithmetic_of(stage);
    load.work += folding_of(stage);
    load.steps += (is_phase ? 1 : 0) + (stage.reduced_bytes > 0 ? 1 : 0);
    load.needs_bands |= stage.needs_tree;
    term_bytes = std::max(term_bytes, stage.reduced_bytes);
  }
  load.bytes_per_instance += term_bytes;
  return load;
}

}  // namespace

Tiling choose_tiling(const Load& load, const plan::Shape& space, const Resources& resources) {
  return Tiler(load, space, resources).choose();
}

double estimate(const plan::Group& group, const Resources& resources) {
  constexpr double kWorkPerSecond = 1e6 * kWorkPerMicrosecond;
  // One stencil cannot repay the planes, since a map takes totals along as well.
  if (group.is_sweep && std::ranges::any_of(group.stages, &plan::Stage::reduced_bytes) &&
      std::ranges::count_if(group.stages, &plan::Stage::neighbours) < 2) {
    return HUGE_VAL;
  }
  const double work = group.is_sweep
                          ? choose_tiling(load_of(group.stages), group.space, resources).time
                          : time_as_map(group.stages, group.space, resources);
  return (kLaunch + work) / kWorkPerSecond;
}

}  // namespace freshet::backend::cpu
