// What an instance kernel offers for sharing, whatever the blocking.
#pragma once

#include <unordered_map>

#include "backend/gpu/schedule/reuse/blocking.h"
#include "backend/gpu/schedule/reuse/counted_loop.h"

namespace freshet::backend::gpu::schedule::reuse {

// An element that a loop gathers on every trip, and that is the same along an axis of the tile.
// Its indices need no instance's state, so any thread can fetch it for any instance and trip.
struct Panel {
  std::vector<const ir::Instr*> gathers;  // of its fields
  ir::Axes axes;                          // it varies along one at most
  uint32_t words;
  bool lies_along_trips;  // successive trips are close in memory, and neighbouring instances not
};

// A counted loop that all instances of a tile go through in step.
struct SteadyLoop {
  CountedLoop counted;
  std::vector<Panel> panels;

  // The blocking's, or less if the body is long.
  uint32_t unroll(const Blocking& blocking) const;
};

class Study {
 public:
  explicit Study(const ir::Kernel& kernel);
  Study(const Study&) = delete;
  Study& operator=(const Study&) = delete;

  // These leave out the axes that a tile does not span.
  ir::Axes axes(ir::Value value) const { return uniformity_.axes(value) & kTileAxes; }
  // Along which instances may go different ways at an If or Loop.
  ir::Axes parting_axes(const ir::Instr& control) const;

  const ir::Instr* definition(ir::Value value) const { return definitions_[value.id]; }
  const SteadyLoop* steady(const ir::Instr& loop) const;

  // The fields of a parameter that the kernel gathers anywhere, and the registers that they fill.
  const std::vector<bool>& fields_gathered(uint32_t param) const { return gathered_[param]; }
  uint32_t words_gathered(uint32_t param) const;

  // Whether an index mostly moves by a step or so from one instance or trip to the next.
  bool creeps_along(ir::Value index, uint32_t axis) const;
  bool creeps_with(ir::Value index, const CountedLoop& loop) const;

 private:
  void find_steady_loops(const ir::Block& block);
  std::vector<Panel> panels_of(const CountedLoop& loop) const;
  bool can_probe(ir::Value value, const CountedLoop& loop, uint32_t& budget) const;
  bool creeps(ir::Value index, const std::function<bool(ir::Value)>& is_source,
              uint32_t depth) const;

  const ir::Kernel& kernel_;
  ir::Uniformity uniformity_;
  std::vector<const ir::Instr*> definitions_;
  std::vector<std::vector<bool>> gathered_;
  std::unordered_map<const ir::Instr*, SteadyLoop> steady_;
};

// Like ir::walk, over one instruction and those nested in it.
template <class Visit>
void walk_from(const ir::Instr& instr, const Visit& visit) {
  visit(instr);
  for (const ir::Block& block : instr.blocks) ir::walk(block, visit);
}

// All that those use or yield.
ir::Values operands_within(const ir::Instr& outer);

inline uint32_t words_of(ir::Type type) { return size_of(type) > 4 ? 2 : 1; }

}  // namespace freshet::backend::gpu::schedule::reuse
