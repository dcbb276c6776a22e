// The group's tile, the thread's place in it, and the instances that the thread builds.
#pragma once

#include "backend/gpu/schedule/instance.h"
#include "backend/gpu/schedule/reuse/numbering.h"
#include "backend/gpu/schedule/reuse/sharing.h"

namespace freshet::backend::gpu::schedule::reuse {

// Positions are I32. A tile may reach past the space, and its instances there run like any other
// but store nothing. So no clamp may rely on a position being in the space.
struct Tile {
  Tile(ThreadFrame& owner, const Blocking& chosen);

  // The position that lies this far from the tile's origin.
  Coordinates position_at(ir::Value x, ir::Value y);
  ir::Value space_extent(uint32_t axis);

  ThreadFrame& frame;
  const Blocking& blocking;
  Analysis analysis;
  Sharing sharing;
  Numbering numbering;
  Coordinates origin;
  std::array<ir::Value, kTileRank> start;  // of the thread's cells, from the origin
};

// An instance that makes nothing that another has already made.
class Cell : public Instance {
 public:
  Cell(Tile& tile, const Coordinates& position, const Pair& offset = {})
      : Instance(tile.frame, tile.analysis, {}),
        tile_(tile),
        position_(position),
        offset_(offset) {}

  const Coordinates& position() const { return position_; }
  const Pair& offset() const { return offset_; }  // from the thread's first cell

  // Anything but control flow.
  void run(const ir::Instr& instr) { bind(instr.results, rewrite(instr)); }
  void set(ir::Value source_value, ir::Value value) { bind({source_value}, {value}); }

  // The gathered fields of the element that a Gather looks at; the others have no value.
  ir::Values element(const ir::Instr& gather);
  using Instance::indexed_element;

  // Whether it lies within the space along these axes.
  ir::Value is_inside(ir::Axes axes);

 private:
  ir::Values rewrite(const ir::Instr& instr) override;

  Tile& tile_;
  Coordinates position_;
  Pair offset_;
};

// Builds single values as any instance of the tile would see them on any trip of a loop.
class Probe {
 public:
  // `model` is a cell that has reached the loop. `trip` is a U32, and one of the sure trips.
  Probe(Tile& tile, const ir::CountedLoop& loop, const Cell& model, const Coordinates& position,
        ir::Value trip)
      : tile_(tile), loop_(loop), model_(model), cell_(tile, position), trip_(trip) {}

  ir::Value evaluate(ir::Value value);
  ir::Values element(const ir::Instr& gather);
  Run place_of(const ir::Instr& gather);

 private:
  Tile& tile_;
  const ir::CountedLoop& loop_;
  const Cell& model_;
  Cell cell_;
  ir::Value trip_;
};

}  // namespace freshet::backend::gpu::schedule::reuse
