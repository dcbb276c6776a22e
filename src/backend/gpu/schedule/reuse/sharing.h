// What an instance kernel offers for sharing, whatever the blocking.
#pragma once

#include <unordered_map>

#include "backend/gpu/schedule/reuse/blocking.h"
#include "ir/analysis/affine.h"
#include "ir/analysis/shared_gathers.h"
#include "ir/analysis/strides.h"

namespace freshet::backend::gpu::schedule::reuse {

// An element that a loop gathers on every trip, and that is the same along an axis of the tile.
// Its indices need no instance's state, so any thread can fetch it for any instance and trip.
struct Panel {
  std::vector<const ir::Instr*> gathers;  // of its fields
  ir::Axes axes;                          // it varies along one at most
  uint32_t words;
  bool lies_along_trips;  // successive trips are close in memory, and neighbouring instances not
  // For certain, x counts the trips, or else the places along its axis, and nothing else does.
  bool is_dense = false;
};

// A counted loop that all instances of a tile go through in step.
struct UniformLoop {
  ir::CountedLoop counted;
  ir::Strides strides;  // from trip to trip
  std::vector<Panel> panels;

  // The blocking's, or less if the body is long.
  uint32_t unroll(const Blocking& blocking) const;
};

class Sharing {
 public:
  explicit Sharing(const ir::Kernel& kernel);
  Sharing(const Sharing&) = delete;
  Sharing& operator=(const Sharing&) = delete;

  // These leave out the axes that a tile does not span.
  ir::Axes axes(ir::Value value) const { return uniformity_.axes(value) & kTileAxes; }
  ir::Axes parting_axes(const ir::Instr& control) const {
    return ir::parting_axes(control, uniformity_) & kTileAxes;
  }
  // Whether neighbours along the axis mostly take consecutive elements by this index.
  bool is_consecutive(ir::Value index, uint32_t axis) const {
    return axis < kTileRank && strides_[axis][index].is_unit();
  }

  ir::Affine form(ir::Value value) const { return forms_[value]; }
  const ir::Instr* definition(ir::Value value) const { return definitions_[value.id]; }
  const UniformLoop* uniform_loop(const ir::Instr& loop) const;

  // The fields of a parameter that the kernel gathers anywhere, and the registers that they fill.
  const std::vector<bool>& fields_gathered(uint32_t param) const { return gathered_[param]; }
  uint32_t words_gathered(uint32_t param) const;

 private:
  void find_uniform_loops(const ir::Block& block);
  std::vector<Panel> panels_of(const ir::CountedLoop& loop, const ir::Strides& trips) const;
  bool is_dense(const Panel& panel, const ir::CountedLoop& loop) const;
  bool can_probe(ir::Value value, const ir::CountedLoop& loop, uint32_t& budget) const;

  const ir::Kernel& kernel_;
  ir::Uniformity uniformity_;
  std::vector<const ir::Instr*> definitions_;
  ir::AffineForms forms_;
  std::array<ir::Strides, kTileRank> strides_;
  std::vector<std::vector<bool>> gathered_;
  std::unordered_map<const ir::Instr*, UniformLoop> uniform_loops_;
};

inline uint32_t words_of(ir::Type type) { return size_of(type) > 4 ? 2 : 1; }

}  // namespace freshet::backend::gpu::schedule::reuse
