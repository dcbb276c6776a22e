// Takes several instances through a kernel in step, with one copy of each loop and branch for all
// those that are certain to go the same way. Each instance's own operations keep their order.
#pragma once

#include "backend/gpu/schedule/reuse/stage.h"

namespace freshet::backend::gpu::schedule::reuse {

using Cells = std::vector<Cell*>;

class Jam {
 public:
  explicit Jam(Tile& tile) : tile_(tile), frame_(tile.frame), study_(tile.study) {}

  // The cells agree along the axes of `parted`, on which it depends that they got here.
  void run(const ir::Instr& instr, const Cells& cells, ir::Axes parted = 0);

 private:
  // The range of a U32 counter.
  struct Count {
    ir::Value first;
    ir::Value end;
    uint32_t stride;
  };

  void run_if(const ir::Instr& instr, const Cells& cells, ir::Axes parted);
  void run_loop(const ir::Instr& loop, const Cells& cells, ir::Axes parted);

  // These take and return what a loop carries.
  ir::Values run_sure_trips(const SteadyLoop& loop, const Cells& cells, const ir::Values& carried);
  ir::Values run_staged(const SteadyLoop& loop, const Cells& cells, const ir::Values& carried,
                        const Count& count, uint32_t depth);
  ir::Values run_unrolled(const ir::Block& body, const Cells& cells, const ir::Values& carried,
                          const Count& count, Stage* stage);
  ir::Values repeat(const Count& count, const ir::Values& carried,
                    const std::function<ir::Values(ir::Value, const ir::Values&)>& step);

  // Across the edge of a block, a value travels once for each set of cells that agree on it.
  ir::Values collect(const Cells& cells, std::span<const ir::Value> from, const ir::Values& to);
  void deal(const Cells& cells, const ir::Values& to, const ir::Values& collected);

  Tile& tile_;
  Frame& frame_;
  const Study& study_;
};

}  // namespace freshet::backend::gpu::schedule::reuse
