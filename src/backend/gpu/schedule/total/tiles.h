// How a total, a reduction of a large space to one element, is dealt out in tiles. Its tree is in
// docs/architecture.md: any aligned tile of one strip is a subtree, whatever its threads do.
#pragma once

#include "backend/gpu/schedule/geometry.h"
#include "plan/group.h"

namespace freshet::backend::gpu::schedule::total {

inline constexpr uint32_t kCellsAcross = 4;  // of a strip, for each lane

// A group takes one tile, and its warps equal shares of that, in trips. In a trip each lane takes a
// few runs of neighbours, a warp's width of runs apart.
struct Tiles {
  Tiles(const Variant& variant, const Limits& limits);

  uint32_t group_size;
  uint32_t lanes;  // of a warp
  uint32_t run_length;
  uint32_t runs;  // in a trip
  bool is_line;
  bool is_packed;    // runs are whole and aligned
  bool gives_hints;  // as to Geometry::transients

  uint32_t warps() const { return group_size / lanes; }
  uint32_t strip_width() const { return lanes * kCellsAcross; }
  uint32_t runs_across() const { return kCellsAcross / run_length; }
  uint32_t trip_length() const { return lanes * runs * run_length; }
};

bool is_total(const ir::Kernel& kernel, const Step& step);
bool is_total(const ir::Kernel& kernel, const Variant& variant);

bool looks_around(const ir::Kernel& kernel);

// The kernel may have Neighbours, if `estimate` allows them.
Variant choose(const ir::Kernel& kernel, const Profile& profile, const Step& step,
               const Limits& limits);

// The closing group takes so many parts' results for each thread at once.
uint32_t closing_run_length(uint32_t words);

struct Demand {
  uint32_t words;         // of a partial result
  uint32_t warm_up_rows;  // that a warp computes besides its own
  uint64_t places;        // groups that the device runs at once
};

Geometry geometry_of(const Tiles& tiles, const Shape& space, const ir::Box& box,
                     const Demand& demand);

// As Device::estimate, for a group with a reduction.
double estimate(const plan::Group& group, const Limits& limits);

}  // namespace freshet::backend::gpu::schedule::total
