#include "backend/gpu/schedule/sweep/blocking.h"

#include <algorithm>
#include <limits>

namespace freshet::backend::gpu::schedule::sweep {
namespace {

constexpr uint64_t kMaxWaves = 6;
constexpr double kIdleShare = 0.25;  // of a wave, while the last groups finish

}  // namespace

Cover Cover::of(const ir::Kernel& kernel, const Blocking& blocking, uint32_t rank) {
  Cover cover{blocking, rank, ir::HaloAnalysis(kernel).halo()};
  for (const ir::Param& param : kernel.params) {
    if (param.role == ir::Role::Input || param.role == ir::Role::Output) cover.admit(param.layout);
  }
  return cover;
}

void Cover::admit(const ir::Layout& layout) {
  if (!needs_transposing(layout, blocking.cells[0], true)) return;
  transposed_bytes = std::max(transposed_bytes, layout.size);
}

Transposer::Line Cover::line(bool is_aligned) const {
  const uint32_t before = halo_threads_before(0) * blocking.cells[0];
  return {.lanes = blocking.threads[0],
          .cells = blocking.cells[0],
          .lead = is_aligned ? round_up(before, kTransposedGrain) - before : 0,
          .is_aligned = is_aligned};
}

uint32_t Cover::halo_threads_before(uint32_t axis) const {
  return divide_up(halo.before[axis], blocking.cells[axis]);
}

uint32_t Cover::owning_threads(uint32_t axis) const {
  const uint32_t outer =
      halo_threads_before(axis) + divide_up(halo.after[axis], blocking.cells[axis]);
  const uint32_t inner = outer < blocking.threads[axis] ? blocking.threads[axis] - outer : 0;
  if (axis != 0 || transposed_bytes == 0) return inner;
  return inner - inner % divide_up(kTransposedGrain, blocking.cells[0]);
}

bool Cover::divides(const Shape& space) const {
  return space.extents[0] % blocking.cells[0] == 0 && space.extents[1] % blocking.cells[1] == 0;
}

bool Cover::is_viable() const { return owned(0) > 0 && (spread_axes() < 2 || owned(1) > 0); }

uint64_t Cover::groups_across(const Shape& space) const {
  uint64_t groups = 1;
  for (uint32_t axis = 0; axis < spread_axes(); axis++) {
    groups *= divide_up(space.extents[axis], owned(axis));
  }
  return groups;
}

// A band at either end takes the slower path, so it gets half the rows, warm-up included. It keeps
// enough that the next band is in the interior.
Geometry Cover::in_bands(const Shape& space, uint64_t bands) const {
  const uint64_t height = space.extents[stream_axis()];
  bands = std::clamp<uint64_t>(bands, 1, height);
  Geometry geometry{.groups = groups_across(space) * bands,
                    .band_rows = height / bands,
                    .longer_bands = height % bands};
  if (!blocking.has_interior || bands <= 2) return geometry;
  const uint64_t warm_up = warm_up_rows();
  const uint64_t middle_rows = std::max((height + warm_up) / (bands - 1), warm_up);
  const uint64_t end_rows = std::max(warm_up + blocking.unroll, (middle_rows - warm_up) / 2);
  if (end_rows >= geometry.band_rows) return geometry;
  geometry.band_rows = (height - 2 * end_rows) / (bands - 2);
  geometry.longer_bands = (height - 2 * end_rows) % (bands - 2);
  geometry.band_shift = geometry.band_rows - end_rows;
  return geometry;
}

// Strips fill the device a whole number of times. Long ones warm up less, short ones end together.
Geometry Cover::geometry(const Shape& space, uint64_t places) const {
  const uint64_t across = groups_across(space);
  if (!blocking.streams()) return {.groups = across};
  Geometry best;
  double least = std::numeric_limits<double>::infinity();
  for (uint64_t waves = 1; waves <= kMaxWaves; waves++) {
    const Geometry bands = in_bands(space, waves * places / across);
    const double duration = (static_cast<double>(divide_up(bands.groups, places)) + kIdleShare) *
                            static_cast<double>(bands.band_rows + warm_up_rows());
    if (duration >= least) continue;
    least = duration;
    best = bands;
  }
  return best;
}

}  // namespace freshet::backend::gpu::schedule::sweep
