// A thread's accesses to the operands of a sweep that are coarser than its space (ir/spacing.h).
#pragma once

#include "backend/gpu/schedule/sweep/patch.h"
#include "ir/spacing.h"

namespace freshet::backend::gpu::schedule::sweep {

class SpacedOperand {
 public:
  SpacedOperand(ThreadFrame& frame, const Cover& cover, uint32_t param)
      : frame_(frame),
        cover_(cover),
        param_(param),
        spacing_(ir::Spacing::of(frame.source(), param)) {}

  bool is_dense() const { return spacing_.is_dense(); }

  // For each of the spots. If they are `unbroken`, those in one block share a load.
  std::vector<ir::Values> load(std::span<const Spot> spots, bool is_unbroken,
                               const std::function<InstanceSite(const Spot&)>& site_of,
                               const std::vector<bool>& wanted);
  // Of cells along x from `first`, which is at this position.
  void store(Spot first, ir::Values position, ir::Value owns, std::span<const ir::Values> elements);

 private:
  // Whether each thread's first cell starts a block, so that the code knows which others do.
  bool has_whole_blocks(uint32_t axis) const;
  ir::Value extent(uint32_t axis);

  ThreadFrame& frame_;
  const Cover& cover_;
  uint32_t param_;
  ir::Spacing spacing_;
};

}  // namespace freshet::backend::gpu::schedule::sweep
