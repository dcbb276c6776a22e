// Kernels with Folds (ir/passes/rows.h). A thread takes a slab of rows that fits its cache through
// all the phases, as ordinary maps and reductions. So a fold has the bits of a reduction by itself.
#pragma once

#include <optional>

#include "backend/cpu/team.h"
#include "ir/passes/row_passes.h"
#include "plan/group.h"

namespace freshet::backend::cpu {

// Whether slabs can stay in a cache, and are enough for all threads.
bool can_hold_rows(const plan::Group& group, const Resources& resources);

plan::Variant rows_variant(const ir::Kernel& kernel, const plan::Step& step);

class Rows {
 public:
  // Nothing if the effort does not suffice.
  static std::optional<Rows> obtain(const ir::Kernel& kernel, const plan::Variant& variant,
                                    Library& library, Effort effort);

  uint64_t cost() const { return cost_; }  // of one instance
  void run(const plan::Step& step, const Team& team, const Resources& resources) const;

 private:
  class Worker;
  struct Pass {
    ir::RowPass::Kind kind;
    Executable executable;
    std::vector<uint32_t> spreads;  // the operands that must first be filled with repeats
    bool fetches_next = false;      // slab, while it computes
  };

  std::vector<Pass> passes_;
  std::vector<ir::Param> operands_;  // those of the passes, by binding
  uint32_t own_operands_ = 0;
  uint32_t own_scalar_bytes_ = 0;
  uint32_t instance_bytes_ = 0;
  uint64_t cost_ = 0;
};

}  // namespace freshet::backend::cpu
