#include "backend/gpu/sweeps.h"

#include <fmt/format.h>

#include <algorithm>

#include "backend/gpu/loaded_kernel.h"
#include "backend/gpu/schedule/sweep/cost.h"
#include "backend/gpu/schedule/sweep/threads.h"

namespace freshet::backend::gpu {
namespace {

namespace sweep = schedule::sweep;

constexpr size_t kMaxRemembered = 64;

class SweepProgram final : public Program {
 public:
  SweepProgram(std::unique_ptr<LoadedKernel> loaded, const sweep::Cover& cover,
               uint32_t compute_units)
      : loaded_(std::move(loaded)),
        cover_(cover),
        places_(uint64_t{compute_units} * std::max(loaded_->resident_groups(), 1U)) {}

  void run(plan::Steps steps, Order order) override {
    const plan::Step& step = steps.front();
    size_t index = 0;
    for (const schedule::Binding& binding : loaded_->bindings()) {
      loaded_->bind(index++, step.operands[binding.operand].first);
    }
    loaded_->launch(step, cover_.geometry(step.space, places_), order);
  }

 private:
  std::unique_ptr<LoadedKernel> loaded_;
  sweep::Cover cover_;
  uint64_t places_;
};

}  // namespace

plan::Variant SweepChoices::choose(const std::shared_ptr<const ir::Kernel>& kernel,
                                   const plan::Step& step) {
  const auto matches = [&](const Choice& entry) {
    return entry.space == step.space && entry.kernel.lock() == kernel;
  };
  const auto found = std::find_if(choices_.rbegin(), choices_.rend(), matches);
  if (found != choices_.rend()) return sweep::variant_of(*kernel, step, found->cover);
  if (choices_.size() == kMaxRemembered) choices_.erase(choices_.begin());
  choices_.push_back({kernel, step.space, sweep::best_cover(*kernel, step.space, limits_)});
  return sweep::variant_of(*kernel, step, choices_.back().cover);
}

std::unique_ptr<Program> build_sweep(Workspace& workspace, const ir::Kernel& kernel,
                                     const plan::Variant& variant, Effort effort) {
  const schedule::Limits& limits = workspace.driver.limits();
  const auto cover = sweep::Cover::of(kernel, sweep::Blocking::of(variant), variant.rank);
  if (!cover.is_viable()) {
    throw Error(
        fmt::format("{} has no group large enough for this sweep", workspace.driver.name()));
  }
  auto loaded = LoadedKernel::load(workspace, sweep::threads_of(kernel, variant, limits), effort);
  if (!loaded) return nullptr;
  return std::make_unique<SweepProgram>(std::move(loaded), cover, limits.compute_units);
}

}  // namespace freshet::backend::gpu
