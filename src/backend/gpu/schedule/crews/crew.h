// A crew is a group whose threads compute the terms of its instances' loops together
// (ir/analysis/terms.h), in the order in which memory likes to be read. They hand them over in
// shared memory, a chunk at a time, and each instance's owner folds its own in order.
//
//   for (k = 0; k < n; k++)             for (each chunk of trips)
//     sum += a[x][k] * v[k]       =>      helpers: terms[i][k] = a[first + i][k], lanes along k
//                                         owners:  for (k in the chunk) sum += terms[me][k] * ...
#pragma once

#include <bit>
#include <cstdint>

#include "backend/gpu/schedule/exchange.h"
#include "backend/gpu/schedule/strategy.h"

namespace freshet::backend::gpu::schedule::crews {

inline constexpr uint32_t kHelpers = 256;

struct Crew {
  uint32_t owners = 1;     // a power of two, up to kHelpers; they are the first threads
  uint32_t axis = 0;       // along which successive instances lie
  bool takes_all = false;  // the loops that would coalesce anyway, too
  bool has_scouts =
      false;  // the first groups of the launch look for huge rows, to start them early
  uint32_t resident_groups = 0;  // as in Traits
  bool has_short_rows = false;   // ragged, and so short that most tiles are best run as written

  // Few owners get a warp that does not help, so that they fold one chunk while the next is loaded.
  uint32_t first_helper() const { return owners <= kWarpSize ? kWarpSize : 0; }
  uint32_t group_size() const { return first_helper() + kHelpers; }

  // It travels in the strategy.
  void put_in(Strategy& strategy) const {
    strategy.tiling = Tiling::Crews;
    strategy.packed = has_short_rows;
    strategy.instances = resident_groups;
    strategy.blocking =
        std::countr_zero(owners) | axis << 4 | (takes_all ? 64 : 0) | (has_scouts ? 128 : 0);
  }
  static Crew of(const Variant& variant) {
    const Strategy strategy = Strategy::of(variant);
    const uint32_t bits = strategy.blocking;
    return {1U << (bits & 15), bits >> 4 & 3,      (bits & 64) != 0,
            (bits & 128) != 0, strategy.instances, strategy.packed};
  }
};

}  // namespace freshet::backend::gpu::schedule::crews
