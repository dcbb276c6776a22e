#include "backend/cpu/sweep/tiling.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "backend/cpu/team.h"
#include "backend/host/device.h"

namespace freshet::backend::cpu {
namespace {

// All in the work that Team counts.
constexpr double kLaunch = 0.3 * kWorkPerMicrosecond;
constexpr double kHandover = 6.0 * kWorkPerMicrosecond;  // of work to other threads
constexpr double kPhase = 0.04 * kWorkPerMicrosecond;
constexpr double kRow = 250;             // starting one in a phase, and padding its ends
constexpr double kRowFromMemory = 6000;  // until the processor prefetches it
constexpr double kRowOfMap = 1500;       // the gangs at its ends gather lane by lane
constexpr double kByteInOwnCache = 0.5;
constexpr double kByteInSharedCache = 1;
constexpr double kByteInMemory = 4;

// The planes leave the rest of a core's cache to the streams that pass through it.
constexpr double kPlanesShare = 0.75;
// With this many tiles for each thread, smaller ones would even out little more.
constexpr uint64_t kEnoughTilesPerThread = 8;
// The model is rough, so a sweep must promise to take no more than this much of the maps' time.
constexpr double kWorthwhile = 0.9;

double cost_per_byte(double bytes, const Resources& resources) {
  if (bytes <= resources.own_cache_bytes) return kByteInOwnCache;
  return bytes <= resources.shared_cache_bytes / 2.0 ? kByteInSharedCache : kByteInMemory;
}

class Tiler {
 public:
  Tiler(const Load& load, const plan::Shape& space, const Resources& resources)
      : load_(load),
        space_(space.extents),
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
    return best.value_or(tiling);
  }

 private:
  std::optional<Tiling> cheapest_cut(const Tiling& tiling) const {
    const auto total = [&](const Tiling& some) { return some.count() * tile_time(some); };
    std::optional<Tiling> cheapest;
    double least = 0;
    for (uint32_t axis = 0; axis < kSweepRank; axis++) {
      const uint32_t unit = axis == 0 ? kTileAlignment : 1;
      const uint64_t units = divide_up(tiling.size[axis], unit);
      // A tile that is narrower than its halo saves little room and wastes much work.
      if (units == 1 || tiling.size[axis] <= halo_along(axis)) continue;
      const uint64_t count = tiling.counts[axis] + divide_up(tiling.counts[axis], 4);
      std::array<uint32_t, kSweepRank> size = tiling.size;
      size[axis] = std::min(divide_up(space_[axis], count * unit), units - 1) * unit;
      const Tiling finer = tiles_of(size);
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
  double extent(const Tiling& tiling, uint32_t axis, double share_of_halo) const {
    return tiling.size[axis] + (tiling.counts[axis] > 1 ? share_of_halo * halo_along(axis) : 0);
  }
  double rows(const Tiling& tiling, double share_of_halo) const {
    return extent(tiling, 1, share_of_halo) * extent(tiling, 2, share_of_halo);
  }
  double plane_bytes(const Tiling& tiling) const {
    return extent(tiling, 0, 1) * rows(tiling, 1) * load_.bytes_per_instance;
  }
  bool fits(const Tiling& tiling) const {
    return plane_bytes(tiling) <= kPlanesShare * resources_.own_cache_bytes;
  }

  // The halo shrinks to nothing from phase to phase, so half of it is computed on average.
  double tile_time(const Tiling& tiling) const {
    const bool is_scattered = tiling.counts[0] > 1 && byte_cost_ == kByteInMemory;
    const double moving_a_row =
        extent(tiling, 0, 0.5) * load_.stream_bytes * (byte_cost_ + kByteInOwnCache) +
        (is_scattered ? kRowFromMemory : kRow);
    const double computing_a_row = extent(tiling, 0, 0.5) * load_.work + load_.steps * kRow;
    return rows(tiling, 0.5) * (moving_a_row + computing_a_row) + (load_.steps + 2) * kPhase;
  }

  const Load& load_;
  plan::Extents space_;
  const Resources& resources_;
  double byte_cost_;
};

uint32_t read_bytes(const plan::SweepStage& stage) {
  return stage.stencil_bytes + stage.private_bytes;
}

// As a phase, whose loads and stores are all plain.
uint64_t work_of(const plan::SweepStage& stage) {
  const uint64_t arithmetic = stage.cost * (stage.has_loop ? host::kGuessedIterations : 1);
  return arithmetic + stage.neighbours + (read_bytes(stage) + stage.written_bytes) / 4;
}

double time_as_map(const plan::SweepStage& stage, const plan::Shape& space,
                   const Resources& resources) {
  const double instances = space.count();
  const double bytes = instances * (read_bytes(stage) + stage.written_bytes);
  const double row_ends = stage.before[0] + stage.after[0] > 0 ? kRowOfMap : 0;
  const double computing =
      instances * (work_of(stage) + stage.neighbours + row_ends / space.extents[0]);
  const double alone = std::max(computing, bytes * cost_per_byte(bytes, resources));
  return kLaunch + std::min(alone, alone / resources.threads + kHandover);
}

}  // namespace

Tiling choose_tiling(const Load& load, const plan::Shape& space, const Resources& resources) {
  return Tiler(load, space, resources).choose();
}

size_t best_sweep_length(std::span<const plan::SweepStage> stages, const plan::Shape& space,
                         const Resources& resources) {
  size_t best = 1;
  double best_ratio = kWorthwhile;
  Load load{};
  double as_maps = 0;
  for (const plan::SweepStage& stage : stages) {
    const uint32_t bytes = read_bytes(stage) + stage.written_bytes;
    for (uint32_t axis = 0; axis < kSweepRank; axis++) {
      load.halo.before[axis] += stage.before[axis];
      load.halo.after[axis] += stage.after[axis];
    }
    load.bytes_per_instance = load.stream_bytes = std::max(load.stream_bytes, bytes);
    load.work += work_of(stage);
    load.steps++;
    as_maps += time_as_map(stage, space, resources);
    if (load.steps == 1) continue;
    const double ratio = (kLaunch + choose_tiling(load, space, resources).time) / as_maps;
    if (ratio < best_ratio) {
      best = load.steps;
      best_ratio = ratio;
    }
  }
  return best;
}

}  // namespace freshet::backend::cpu
