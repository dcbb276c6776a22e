#include "backend/gpu/schedule/fold_order.h"

#include <tuple>

#include "backend/gpu/schedule/geometry.h"

namespace freshet::backend::gpu::schedule {

// The order changes only one way as each compute unit gets more targets, so the extremes suffice.
bool keeps_fold_order(uint32_t element_bytes, const Shape& space, const Shape& target,
                      const Shape& part_space, const Shape& part_target) {
  constexpr uint32_t kMostComputeUnits = 1024;
  for (const uint32_t group_size : {32, 64, 128, 256}) {
    const auto order = [&](const Shape& instances, const Shape& results, uint32_t compute_units) {
      const Geometry geometry = fold_geometry(element_bytes, instances, results, LaunchKind::Map,
                                              {compute_units, group_size});
      return std::tuple(geometry.lane_bits, geometry.part_length, geometry.run_length);
    };
    if (order(space, target, 1) != order(part_space, part_target, kMostComputeUnits)) return false;
  }
  return true;
}

}  // namespace freshet::backend::gpu::schedule
