// Chooses and builds sweeps.
#pragma once

#include "backend/gpu/schedule/sweep/blocking.h"
#include "backend/gpu/workspace.h"

namespace freshet::backend::gpu {

// Remembers the cost model's latest answers, since a loop asks the same at every launch.
class SweepChoices {
 public:
  explicit SweepChoices(const schedule::Limits& limits) : limits_(limits) {}

  plan::Variant choose(const std::shared_ptr<const ir::Kernel>& kernel, const plan::Step& step);

 private:
  struct Choice {
    std::weak_ptr<const ir::Kernel> kernel;
    plan::Shape space;
    schedule::sweep::Cover cover;
  };

  const schedule::Limits& limits_;
  std::vector<Choice> choices_;
};

// As Device::build.
std::unique_ptr<Program> build_sweep(Workspace& workspace, const ir::Kernel& kernel,
                                     const plan::Variant& variant, Effort effort);

}  // namespace freshet::backend::gpu
