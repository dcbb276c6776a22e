#include "backend/gpu/totals.h"

#include <algorithm>
#include <utility>

#include "backend/gpu/loaded_kernel.h"
#include "backend/gpu/schedule/shortcuts.h"
#include "backend/gpu/schedule/total/threads.h"
#include "backend/gpu/schedule/total/tree.h"
#include "backend/partly_run.h"
#include "ir/totals.h"

namespace freshet::backend::gpu {
namespace {

namespace total = schedule::total;

class TotalProgram final : public Program {
 public:
  TotalProgram(Workspace& workspace, std::shared_ptr<const ir::Kernel> kernel,
               const plan::Variant& variant)
      : workspace_(workspace),
        limits_(workspace.driver.limits()),
        tiles_(variant, limits_),
        kernel_(std::move(kernel)) {}

  bool load(const plan::Variant& variant, Effort effort) {
    main_ = LoadedKernel::load(
        workspace_, with_shortcuts(total::threads_of(*kernel_, variant, limits_), limits_), effort);
    if (!main_) return false;
    demand_ = {total::partial_words(*kernel_),
               total::looks_around(*kernel_) ? ir::HaloAnalysis(*kernel_).halo().span(1) : 0,
               uint64_t{limits_.compute_units} * std::max(main_->resident_groups(), 1U)};
    const auto closing = total::closing_threads_of(*kernel_, variant, limits_);
    if (closing) closing_ = LoadedKernel::load(workspace_, *closing, effort);
    return !closing || closing_;
  }

  // Each starts where the last one ended, on what that left in the cache.
  void run(plan::Steps steps, Order /*order*/) override {
    const plan::Step& step = steps.front();
    schedule::Geometry geometry = total::geometry_of(
        tiles_, step.space, ir::reduced_box(*kernel_, step.space, step.scalars), demand_);
    workspace_.is_backwards = !workspace_.is_backwards;
    geometry.is_backwards = workspace_.is_backwards ? 1 : 0;
    geometry.stamp = next_stamp();
    launch(*main_, step, geometry);
    if (!closing_ || std::exchange(geometry.groups, 1) == 1) return;
    continue_run([&] { launch(*closing_, step, geometry); });
  }

 private:
  uint32_t next_stamp() {
    if (workspace_.stamp == UINT32_MAX) {
      workspace_.posts.clear();
      workspace_.stamp = 0;
    }
    return ++workspace_.stamp;
  }

  void launch(LoadedKernel& loaded, const plan::Step& step, const schedule::Geometry& geometry) {
    using Kind = schedule::Binding::Kind;
    const uint64_t places =
        geometry.closing_trips * tiles_.group_size * total::closing_run_length(demand_.words);
    size_t index = 0;
    for (const schedule::Binding& binding : loaded.bindings()) {
      Address address;
      if (binding.kind == Kind::Operand) address = step.operands[binding.operand].first;
      if (binding.kind == Kind::Posts)
        address = workspace_.posts.reserve(places * demand_.words * total::kPostedWordBytes);
      loaded.bind(index++, address);
    }
    loaded.launch(step, geometry, Order::After);
  }

  Workspace& workspace_;
  const schedule::Limits& limits_;
  total::Tiles tiles_;
  std::shared_ptr<const ir::Kernel> kernel_;
  total::Demand demand_{};
  std::unique_ptr<LoadedKernel> main_;
  std::unique_ptr<LoadedKernel> closing_;
};

}  // namespace

std::unique_ptr<Program> build_total(Workspace& workspace,
                                     const std::shared_ptr<const ir::Kernel>& kernel,
                                     const plan::Variant& variant, Effort effort) {
  auto program = std::make_unique<TotalProgram>(workspace, kernel, variant);
  if (!program->load(variant, effort)) return nullptr;
  return program;
}

}  // namespace freshet::backend::gpu
