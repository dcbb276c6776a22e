#include "backend/gpu/rows.h"

#include <fmt/format.h>

#include <algorithm>

#include "backend/gpu/loaded_kernel.h"
#include "backend/gpu/schedule/rows/threads.h"
#include "ir/passes/rows.h"

namespace freshet::backend::gpu {
namespace {

constexpr size_t kMaxKnownRowKernels = 64;

class RowProgram final : public Program {
 public:
  RowProgram(std::unique_ptr<LoadedKernel> loaded, const ir::Kernel& kernel,
             const schedule::Limits& limits)
      : loaded_(std::move(loaded)),
        needs_(kernel),
        rows_operand_(ir::rows_operand(kernel)),
        limits_(limits) {}

  void run(plan::Steps steps, Order order) override {
    const plan::Step& step = steps.front();
    size_t index = 0;
    for (const schedule::Binding& binding : loaded_->bindings()) {
      loaded_->bind(index++, step.operands[binding.operand].first);
    }
    loaded_->launch(step, needs_.geometry(step.space, step.operands[rows_operand_].shape, limits_),
                    order);
  }

 private:
  std::unique_ptr<LoadedKernel> loaded_;
  schedule::rows::Needs needs_;
  uint32_t rows_operand_;
  const schedule::Limits& limits_;
};

}  // namespace

bool RowChoices::can_hold(const plan::Group& group) const {
  return schedule::rows::Needs(*group.folds)
      .layout_for(group.space, group.rows, limits_)
      .has_value();
}

plan::Variant RowChoices::choose(const std::shared_ptr<const ir::Kernel>& kernel,
                                 const plan::Step& step) {
  const auto matches = [&](const Known& entry) { return entry.kernel.lock() == kernel; };
  auto found = std::find_if(known_.rbegin(), known_.rend(), matches);
  if (found == known_.rend()) {
    if (known_.size() == kMaxKnownRowKernels) known_.erase(known_.begin());
    known_.push_back({kernel, schedule::rows::Needs(*kernel)});
    found = known_.rbegin();
  }
  return schedule::rows::choose(*kernel, found->needs, step, limits_);
}

std::unique_ptr<Program> build_rows(Workspace& workspace, const ir::Kernel& kernel,
                                    const plan::Variant& variant, Effort effort) {
  const schedule::Limits& limits = workspace.driver.limits();
  if (schedule::rows::Layout::of(variant).runs == 0) {
    throw Error(fmt::format("{} has no room to hold these rows", workspace.driver.name()));
  }
  auto loaded =
      LoadedKernel::load(workspace, schedule::rows::threads_of(kernel, variant, limits), effort);
  if (!loaded) return nullptr;
  return std::make_unique<RowProgram>(std::move(loaded), kernel, limits);
}

}  // namespace freshet::backend::gpu
