// Unroll-and-jam of a thread's cells (ir/passes/jam.h). A uniform loop also gets a faster form for
// most of its trips:
//
//   for (k = 0; k < n; k++) body      =>    for (each chunk of trips)
//                                             fetch the next chunk's panels
//                                             for (each 8 trips of this one) body, 8 times
//                                             store those panels in shared memory
//                                           for (the trips that are left) body
#pragma once

#include "backend/gpu/schedule/reuse/staging.h"
#include "ir/passes/jam.h"

namespace freshet::backend::gpu::schedule::reuse {

using Cells = std::vector<Cell*>;

class TileJam final : public ir::Jam<Cell> {
 public:
  explicit TileJam(Tile& tile)
      : Jam(tile.analysis.uniformity, tile.frame), tile_(tile), frame_(tile.frame) {}

 private:
  // The range of a U32 counter.
  struct Count {
    ir::Value first;
    ir::Value end;
    uint32_t stride;
  };

  ir::Values nested(const std::function<ir::Values()>& fill) override;
  ir::Value must_leave(const Cells& cells, ir::Axes parted) override;

  // These take and return what a loop carries.
  ir::Values run_first_trips(const ir::Instr& instr, const Cells& cells,
                             const ir::Values& carried) override;
  ir::Values run_staged(const UniformLoop& loop, const Cells& cells, const ir::Values& carried,
                        const Count& count, uint32_t depth);
  ir::Values run_unrolled(const ir::Block& body, const Cells& cells, const ir::Values& carried,
                          const Count& count, Staging* staging);
  ir::Values run_trips(const ir::Block& body, const Cells& cells, ir::Values carried,
                       const Count& count, Staging* staging);
  ir::Values repeat(const Count& count, const ir::Values& carried,
                    const std::function<ir::Values(ir::Value, const ir::Values&)>& step);

  Tile& tile_;
  ThreadFrame& frame_;
};

}  // namespace freshet::backend::gpu::schedule::reuse
