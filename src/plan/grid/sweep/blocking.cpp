#include "plan/grid/sweep/blocking.h"

#include <algorithm>

namespace freshet::plan::grid::sweep {
namespace {

constexpr uint64_t kMaxWaves = 4;

// The first and the last band take the slower path, so each is made shorter by this share.
constexpr uint64_t kEdgeBandRelief = 3;

}  // namespace

Reach Reach::plus(ir::Offset offset) const {
  Reach sum = *this;
  for (uint32_t axis = 0; axis < ir::kMaxStencilRank; axis++) {
    const int8_t step = offset.steps[axis];
    (step < 0 ? sum.before : sum.after)[axis] += std::abs(step);
  }
  return sum;
}

bool Reach::include(const Reach& other) {
  const Reach earlier = *this;
  for (uint32_t axis = 0; axis < ir::kMaxStencilRank; axis++) {
    before[axis] = std::max(before[axis], other.before[axis]);
    after[axis] = std::max(after[axis], other.after[axis]);
  }
  return *this != earlier;
}

uint32_t Cover::halo_threads_before(uint32_t axis) const {
  return divide_up(reach.before[axis], blocking.cells[axis]);
}

uint32_t Cover::owning_threads(uint32_t axis) const {
  const uint32_t halo =
      halo_threads_before(axis) + divide_up(reach.after[axis], blocking.cells[axis]);
  return halo < blocking.threads[axis] ? blocking.threads[axis] - halo : 0;
}

bool Cover::is_viable() const { return owned(0) > 0 && (spread_axes() < 2 || owned(1) > 0); }

uint64_t Cover::groups_across(const Shape& space) const {
  uint64_t groups = 1;
  for (uint32_t axis = 0; axis < spread_axes(); axis++) {
    groups *= divide_up(space.extents[axis], owned(axis));
  }
  return groups;
}

// Strips are as long as they can be while they fill the device a whole number of times.
Geometry Cover::geometry(const Shape& space, uint64_t places) const {
  const uint64_t across = groups_across(space);
  if (!blocking.streams()) return {.groups = across};
  const uint64_t height = space.extents[stream_axis()];
  Geometry best;
  uint64_t least_rows = UINT64_MAX;
  for (uint64_t waves = 1; waves <= kMaxWaves; waves++) {
    const uint64_t bands = std::clamp<uint64_t>(waves * places / across, 1, height);
    const bool relieves = blocking.has_interior && bands > 2;
    const uint64_t rows = relieves ? divide_up(height * kEdgeBandRelief + 2 * kEdgeBandRelief,
                                               bands * kEdgeBandRelief - 2)
                                   : divide_up(height, bands);
    const uint64_t shift = relieves ? rows / kEdgeBandRelief : 0;
    const uint64_t groups = across * divide_up(height + shift, rows);
    const uint64_t rows_in_turn = divide_up(groups, places) * (rows + warm_up_rows());
    if (rows_in_turn >= least_rows) continue;
    least_rows = rows_in_turn;
    best = {.groups = groups, .band_rows = rows, .band_shift = shift};
  }
  return best;
}

}  // namespace freshet::plan::grid::sweep
