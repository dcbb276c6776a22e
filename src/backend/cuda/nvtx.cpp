#include "backend/cuda/nvtx.h"

#include <nvtx3/nvToolsExt.h>

#include <cstdlib>

namespace freshet::backend::cuda {
namespace {

class NamedProgram final : public Program {
 public:
  NamedProgram(std::unique_ptr<Program> program, const plan::Launch& launch)
      : program_(std::move(program)) {
    for (const auto& kernel : launch.kernels) name_ += (name_.empty() ? "" : ", ") + kernel->name;
    if (launch.kind == plan::LaunchKind::Batch) name_ += " (batch)";
    if (launch.kind == plan::LaunchKind::Sweep) name_ += " (sweep)";
  }

  void run(plan::Steps steps, Order order) override {
    const Range range(name_);
    program_->run(steps, order);
  }

 private:
  struct Range {
    explicit Range(const std::string& name) { nvtxRangePushA(name.c_str()); }
    Range(const Range&) = delete;
    ~Range() { nvtxRangePop(); }
  };

  std::unique_ptr<Program> program_;
  std::string name_;
};

}  // namespace

// A tool attaches by naming its library in this variable.
std::unique_ptr<Program> with_nvtx_range(std::unique_ptr<Program> program,
                                         const plan::Launch& launch) {
  if (program == nullptr || std::getenv("NVTX_INJECTION64_PATH") == nullptr) return program;
  return std::make_unique<NamedProgram>(std::move(program), launch);
}

}  // namespace freshet::backend::cuda
