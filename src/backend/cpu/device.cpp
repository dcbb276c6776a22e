#include "backend/cpu/device.h"

#include <chrono>

#include "backend/cpu/map.h"
#include "backend/cpu/reduce.h"
#include "backend/host/device.h"

namespace freshet::backend::cpu {
namespace {

constexpr uint64_t kBriefWork = 100 * kWorkPerMicrosecond;
// What it takes to set a step up, however small it is.
constexpr uint64_t kWorkPerStep = kWorkPerMicrosecond / 40;
constexpr uint64_t kMaxWeight = 4096;

// Every kernel of a batch has the code that it would have alone, so a new mix compiles nothing.
class CpuProgram final : public host::HostProgram {
 public:
  CpuProgram(host::Queue& queue, const plan::Launch& launch, std::vector<Executable> executables,
             const Team& team, uint64_t cache_bytes)
      : HostProgram(queue, launch),
        executables_(std::move(executables)),
        team_(team),
        cache_bytes_(cache_bytes),
        has_loops_(
            std::ranges::any_of(executables_, &Blueprint::has_loops, &Executable::blueprint)),
        weight_(has_loops_ ? kMaxWeight : 1) {}

 private:
  bool is_brief(plan::Steps steps) const override { return work_of(steps) * weight_ <= kBriefWork; }

  void execute(plan::Steps steps) override {
    if (!has_loops_) return run_steps(steps, team_);
    const auto start = std::chrono::steady_clock::now();
    run_steps(steps, team_.weighted(weight_));
    const uint64_t microseconds =
        (std::chrono::steady_clock::now() - start) / std::chrono::microseconds(1);
    weight_ =
        std::clamp<uint64_t>(microseconds * kWorkPerMicrosecond / work_of(steps), 1, kMaxWeight);
  }

  void run_steps(plan::Steps steps, const Team& team) const {
    if (steps.size() == 1) return run_step(steps.front(), team);
    team.share(steps.size(), work_of(steps), [&](Runner& runner, uint64_t first, uint64_t count) {
      for (const plan::Step& step : steps.subspan(first, count)) run_small_step(step, runner);
    });
  }

  uint64_t work_of(plan::Steps steps) const {
    uint64_t work = 0;
    for (const plan::Step& step : steps) {
      work += kWorkPerStep + step.space.count() * executables_[step.kernel].blueprint.cost;
    }
    return work;
  }

  void run_step(const plan::Step& step, const Team& team) const {
    const Executable& executable = executables_[step.kernel];
    if (executable.blueprint.target) {
      run_reduction(executable, step, team);
    } else {
      run_map(executable, step, team, cache_bytes_);
    }
  }

  void run_small_step(const plan::Step& step, Runner& runner) const {
    const Executable& executable = executables_[step.kernel];
    if (executable.blueprint.target) return run_reduction(executable, step, Team(runner));
    runner.bind(executable, step);
    runner.run(0, step.space.count());
  }

  std::vector<Executable> executables_;
  Team team_;
  uint64_t cache_bytes_;
  // Only running a loop shows how long it is. So the estimate of work is multiplied by how far it
  // fell short last time, and at first by the most.
  bool has_loops_;
  uint64_t weight_;
};

class CpuDevice final : public host::HostDevice {
 public:
  CpuDevice(Target target, uint64_t cache_bytes)
      : library_(std::move(target)),
        cache_bytes_(cache_bytes),
        runners_(threads()),
        pool_(threads()) {}

  // The hardware follows only so many streams of addresses at once.
  Traits traits() const override { return {.max_operands = 32}; }

  // Compiled code takes any step: what a variant could promise is cheap to test as it runs.
  plan::Variant choose(const plan::Launch& /*launch*/, plan::Steps /*steps*/) const override {
    return {};
  }

  std::unique_ptr<Program> build(const plan::Launch& launch, const plan::Variant& /*variant*/,
                                 Effort effort) override {
    std::vector<Executable> executables;
    for (const auto& kernel : launch.kernels) {
      std::optional<Executable> executable = library_.obtain(*kernel, effort);
      if (!executable) return nullptr;
      executables.push_back(std::move(*executable));
    }
    return std::make_unique<CpuProgram>(queue(), launch, std::move(executables),
                                        Team(runners_, pool_), cache_bytes_);
  }

 private:
  Library library_;
  uint64_t cache_bytes_;
  std::vector<Runner> runners_;
  ThreadPool pool_;
};

}  // namespace

std::unique_ptr<Device> open_device(Target target, uint64_t cache_bytes) {
  return std::make_unique<CpuDevice>(std::move(target), cache_bytes);
}

}  // namespace freshet::backend::cpu
