#include "backend/gpu/resident_program.h"

#include "backend/gpu/loaded_kernel.h"
#include "backend/gpu/schedule/resident/threads.h"

namespace freshet::backend::gpu {
namespace {

using schedule::resident::Residence;
using schedule::resident::Study;

class ResidentProgram final : public Program {
 public:
  ResidentProgram(Study study, Residence residence, const schedule::Limits& limits,
                  std::unique_ptr<LoadedKernel> loaded)
      : study_(std::move(study)),
        residence_(residence),
        limits_(limits),
        loaded_(std::move(loaded)) {}

  void run(plan::Steps steps, Order order) override {
    const plan::Step& step = steps.front();
    size_t index = 0;
    for (const schedule::Binding& binding : loaded_->bindings()) {
      loaded_->bind(index++, step.operands[binding.operand].first);
    }
    loaded_->launch(step, study_.geometry(step, residence_, limits_), order);
  }

 private:
  Study study_;
  Residence residence_;
  const schedule::Limits& limits_;
  std::unique_ptr<LoadedKernel> loaded_;
};

}  // namespace

std::unique_ptr<Program> build_resident(Workspace& workspace, const ir::Kernel& kernel,
                                        const plan::Variant& variant, Effort effort) {
  const schedule::Limits& limits = workspace.driver.limits();
  Study study(kernel);
  std::unique_ptr<LoadedKernel> loaded =
      LoadedKernel::load(workspace, resident_threads(study, variant, limits), effort);
  if (!loaded) return nullptr;
  return std::make_unique<ResidentProgram>(std::move(study), Residence::of(variant), limits,
                                           std::move(loaded));
}

}  // namespace freshet::backend::gpu
