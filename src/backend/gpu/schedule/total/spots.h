// Where the instances around a lane's first one are.
#pragma once

#include <functional>
#include <map>

#include "backend/gpu/schedule/thread_frame.h"
#include "backend/gpu/schedule/total/tiles.h"
#include "ir/neighbour.h"

namespace freshet::backend::gpu::schedule::total {

// An instance, counted from the lane's first.
using Spot = std::array<int32_t, ir::kMaxStencilRank>;

// A spot outside the space stands for one inside, so that anything can be computed there: the one
// that a wrapping Neighbour would see, if the kernel has any along that axis.
class Spots {
 public:
  Spots(ThreadFrame& frame, const Tiles& tiles);

  void move_to(const Coordinates& first);

  // How many neighbours along x, from a multiple of this on, are neighbours in memory too.
  int32_t grain() const { return grain_; }
  // Of a spot that is not before the first.
  ir::Value exists(const Spot& spot);
  InstanceSite site(const Spot& spot);

  // What a Neighbour at `from` sees, given what `fetch` finds at any spot. `is_pointwise` says that
  // this owes nothing to other Neighbours.
  ir::Value look(const Spot& from, ir::Offset offset, bool is_pointwise,
                 const std::function<ir::Value(const Spot&)>& fetch);

 private:
  ir::Value extent(uint32_t axis);
  ir::Value is_inside(ir::Value position, uint32_t axis);
  ir::Value position(uint32_t axis, int32_t distance);

  ThreadFrame& frame_;
  int32_t grain_;
  std::array<bool, ir::kMaxStencilRank> wraps_ = {};
  Coordinates first_;  // I32
  std::map<std::pair<uint32_t, int32_t>, ir::Value> positions_;
};

}  // namespace freshet::backend::gpu::schedule::total
