// A group's copies of a kernel's tallies, in shared memory (ir/passes/privatise.h).
//
//                                    clear the copies; barrier;
//   atomicAdd(bins[v], 1);     ->    for each instance: atomicAdd(copies[v * 32 + lane], 1);
//                                    barrier; for each cell: atomicAdd(bins[cell], its copies'
//                                    sum);
#pragma once

#include "backend/gpu/schedule/resident/residence.h"
#include "backend/gpu/schedule/thread_frame.h"
#include "ir/analysis/tallies.h"

namespace freshet::backend::gpu::schedule::resident {

class PrivateCopies {
 public:
  // One field of one tally.
  struct Column {
    uint32_t slot;
    uint32_t field;
    ir::Atomic kind;
    Room room;
    uint32_t array;
  };

  PrivateCopies(const ir::Kernel& source, std::span<const ir::Tally> tallies,
                const Residence& residence);

  // One instance, which updates the copies. It has the residence's group size.
  const ir::Kernel& kernel() const { return kernel_; }

  // Every thread must run these, one and a barrier before its first instance, and the other after
  // its last.
  void clear(ThreadFrame& frame) const;
  void fold_into_tallies(ThreadFrame& frame) const;

 private:
  void fold_cell(ThreadFrame& frame, const Column& column, ir::Value cell) const;

  ir::Kernel kernel_;
  std::vector<Column> columns_;
};

}  // namespace freshet::backend::gpu::schedule::resident
