#include "backend/cpu/sweep/planes.h"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "backend/cpu/team.h"

namespace freshet::backend::cpu {
namespace {

// Rows are an odd multiple of this many elements, so that they spread over the sets of a cache.
constexpr uint64_t kRowUnit = 16;

template <class Element>
void copy_column(std::byte* to, const std::byte* from, uint64_t rows, uint64_t pitch) {
  for (uint64_t row = 0; row < rows; row++) {
    std::memcpy(to + row * pitch, from + row * pitch, sizeof(Element));
  }
}

void copy_rows(std::byte* to, const std::byte* from, uint64_t bytes, uint64_t rows,
               uint64_t pitch) {
  switch (bytes) {
    case 1: return copy_column<uint8_t>(to, from, rows, pitch);
    case 2: return copy_column<uint16_t>(to, from, rows, pitch);
    case 4: return copy_column<uint32_t>(to, from, rows, pitch);
    case 8: return copy_column<uint64_t>(to, from, rows, pitch);
    default:
      for (uint64_t row = 0; row < rows; row++) {
        std::memcpy(to + row * pitch, from + row * pitch, bytes);
      }
  }
}

}  // namespace

Planes::Planes(const Pipeline& pipeline, const Tiling& tiling, const plan::Extents& space,
               uint32_t lanes)
    : pipeline_(pipeline), space_(space) {
  ir::Halo halo;
  ir::Halo padding;
  for (const Phase& phase : pipeline.phases) halo.include(phase.halo);
  for (const Plane& plane : pipeline.planes) padding.include(plane.padding);
  for (uint32_t axis = 0; axis < kSweepRank; axis++) {
    const bool is_cut = tiling.counts[axis] > 1;
    has_edges_[axis] = !is_cut || !pipeline.wraps[axis];
    const uint64_t unit = axis == 0 ? kRowUnit : 1;
    const uint64_t before =
        divide_up(is_cut ? halo.before[axis] : 0, unit) + divide_up(padding.before[axis], unit);
    const uint64_t rest = tiling.size[axis] + (is_cut ? halo.after[axis] : 0) + padding.after[axis];
    margins_[axis] = static_cast<int64_t>(before * unit);
    strides_[axis] = instances_;
    instances_ *= axis == 0 ? ((before + divide_up(rest + lanes, unit)) | 1) * unit : before + rest;
  }
  for (const Plane& plane : pipeline.planes) slack_ = std::max(slack_, lag_of(plane));
  instances_ = round_up(slack_ + instances_, kCacheLine) | kCacheLine;  // planes spread likewise
}

uint64_t Planes::lag_of(const Plane& plane) const {
  return std::inner_product(plane.lag.begin(), plane.lag.end(), strides_.begin(), uint64_t{0});
}

Box Planes::around_tile(const ir::Halo& halo) const {
  Box box = tile_;
  for (uint32_t axis = 0; axis < kSweepRank; axis++) {
    box.first[axis] -= halo.before[axis];
    box.end[axis] += halo.after[axis];
    if (!has_edges_[axis]) continue;
    box.first[axis] = std::max<int64_t>(box.first[axis], 0);
    box.end[axis] = std::min<int64_t>(box.end[axis], space_[axis]);
  }
  return box;
}

uint64_t Planes::offset_of(const Plane& plane, const Point& point) const {
  uint64_t element = slack_ - lag_of(plane);
  for (uint32_t axis = 0; axis < kSweepRank; axis++) {
    element += (point[axis] - tile_.first[axis] + margins_[axis]) * strides_[axis];
  }
  return instances_ * plane.offset + element * plane.element_size;
}

// Each axis also copies the padding of those before it, which fills the corners.
void Planes::pad(std::byte* memory, const Plane& plane, Box made) const {
  for (uint32_t axis = 0; axis < kSweepRank; axis++) {
    if (!has_edges_[axis]) continue;
    if (made.first[axis] == 0) made.first[axis] -= plane.padding.before[axis];
    if (made.end[axis] == space_[axis]) made.end[axis] += plane.padding.after[axis];
    for (int64_t to = made.first[axis]; to < 0; to++) copy_slab(memory, plane, made, axis, to);
    for (int64_t to = space_[axis]; to < made.end[axis]; to++) {
      copy_slab(memory, plane, made, axis, to);
    }
  }
}

void Planes::copy_slab(std::byte* memory, const Plane& plane, Box slab, uint32_t axis,
                       int64_t to) const {
  const int64_t extent = space_[axis];
  const int64_t from =
      pipeline_.wraps[axis] ? wrapped(to, extent) : std::clamp<int64_t>(to, 0, extent - 1);
  const int64_t distance = (from - to) * static_cast<int64_t>(strides_[axis] * plane.element_size);
  slab.first[axis] = to;
  slab.end[axis] = to + 1;
  for (Point layer = slab.first; layer[2] < slab.end[2]; layer[2]++) {
    std::byte* place = memory + offset_of(plane, layer);
    copy_rows(place, place + distance, slab.extent(0) * plane.element_size, slab.extent(1),
              strides_[1] * plane.element_size);
  }
}

}  // namespace freshet::backend::cpu
