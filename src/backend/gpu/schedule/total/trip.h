// What a lane does in one trip.
#pragma once

#include <memory>

#include "backend/gpu/schedule/total/tree.h"

namespace freshet::backend::gpu::schedule::total {

class Trip {
 public:
  Trip() = default;
  Trip(const Trip&) = delete;
  Trip& operator=(const Trip&) = delete;
  virtual ~Trip() = default;

  // `first` is the lane's first instance, which may lie outside the space. On a line, x is its
  // number.

  // What the trip before the first would have left.
  virtual ir::Values first_window(const Coordinates& /*first*/) { return {}; }
  // Runs the instances, and returns the partial result of each run.
  virtual std::vector<ir::Values> run(const Coordinates& first, ir::Values& window) = 0;
};

// True of any kernel with Neighbours, and of others that lose nothing by it. It needs no slow path
// for the last strip.
bool suits_stencil_trip(const ThreadFrame& frame, const Tiles& tiles);

// All must outlive these.
std::unique_ptr<Trip> plain_trip(ThreadFrame& frame, Expander& expander, Tree& tree,
                                 const Tiles& tiles);
std::unique_ptr<Trip> stencil_trip(ThreadFrame& frame, Tree& tree, const Tiles& tiles);

}  // namespace freshet::backend::gpu::schedule::total
