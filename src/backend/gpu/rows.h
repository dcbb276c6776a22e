// Launches of kernels with Folds on a GPU.
#pragma once

#include <memory>
#include <vector>

#include "backend/gpu/schedule/rows/layout.h"
#include "backend/gpu/workspace.h"
#include "plan/group.h"

namespace freshet::backend::gpu {

// Remembers what it has found out about the latest kernels.
class RowChoices {
 public:
  explicit RowChoices(const schedule::Limits& limits) : limits_(limits) {}

  bool can_hold(const plan::Group& group) const;
  plan::Variant choose(const std::shared_ptr<const ir::Kernel>& kernel, const plan::Step& step);

 private:
  struct Known {
    std::weak_ptr<const ir::Kernel> kernel;
    schedule::rows::Needs needs;
  };

  const schedule::Limits& limits_;
  std::vector<Known> known_;  // the latest last
};

// Null if the effort does not suffice.
std::unique_ptr<Program> build_rows(Workspace& workspace, const ir::Kernel& kernel,
                                    const plan::Variant& variant, Effort effort);

}  // namespace freshet::backend::gpu
