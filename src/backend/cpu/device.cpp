#include "backend/cpu/device.h"

#include <chrono>
#include <limits>

#include "backend/cpu/batch.h"
#include "backend/cpu/group/group.h"
#include "backend/cpu/map.h"
#include "backend/cpu/packing.h"
#include "backend/cpu/reduce.h"
#include "backend/cpu/rows.h"
#include "backend/cpu/sweep/sweep.h"
#include "backend/cpu/tallying.h"
#include "backend/host/device.h"
#include "backend/host/float_environment.h"

namespace freshet::backend::cpu {
namespace {

constexpr uint64_t kBriefWork = 100 * kWorkPerMicrosecond;
// What it takes to set a step up, however small it is.
constexpr uint64_t kWorkPerStep = kWorkPerMicrosecond / 40;
constexpr uint64_t kMaxWeight = 4096;
constexpr size_t kLongBatch = 512;
constexpr double kSecondsSavedByLink = 0.15e-6;
constexpr plan::Variant kMayBePacked{.strategy = 1};
constexpr uint32_t kTalliesShift = 56;  // the private ones, in a strategy

// Decides how much work there is, and so where it runs. Only running a loop shows how long it is.
// So the estimate is multiplied by how far it fell short last time, and at first by the most.
class CpuProgram : public host::HostProgram {
 public:
  CpuProgram(host::Queue& queue, const plan::Launch& launch, const Team& team, bool has_loops)
      : HostProgram(queue, launch),
        team_(team),
        has_loops_(has_loops),
        weight_(has_loops ? kMaxWeight : 1) {}

 protected:
  const Team& whole_team() const { return team_; }
  virtual uint64_t work_of(plan::Steps steps) const = 0;
  virtual void run_steps(plan::Steps steps, const Team& team) const = 0;
  bool is_brief(plan::Steps steps) const override { return work_of(steps) * weight_ <= kBriefWork; }

 private:
  void execute(plan::Steps steps) final {
    if (!has_loops_) return run_steps(steps, team_);
    const auto start = std::chrono::steady_clock::now();
    run_steps(steps, team_.weighted(weight_));
    const uint64_t microseconds =
        (std::chrono::steady_clock::now() - start) / std::chrono::microseconds(1);
    weight_ =
        std::clamp<uint64_t>(microseconds * kWorkPerMicrosecond / work_of(steps), 1, kMaxWeight);
  }

  Team team_;
  bool has_loops_;
  uint64_t weight_;
};

// Every kernel of a batch has the code that it would have alone, so a new mix compiles nothing.
class MapProgram final : public CpuProgram {
 public:
  MapProgram(host::Queue& queue, const plan::Launch& launch, const Team& team,
             std::vector<Executable> executables, std::optional<Packed> packed,
             const Resources& resources)
      : CpuProgram(queue, launch, team,
                   std::ranges::any_of(executables, &Blueprint::has_loops, &Executable::blueprint)),
        is_chain_(launch.kind == plan::LaunchKind::Chain),
        executables_(std::move(executables)),
        packed_(std::move(packed)),
        resources_(resources) {}

  void run(plan::Steps steps, Order order) override {
    if (steps.size() == 1) provide_partials(steps.front());
    if (!goes_beside_host(steps.size()) || !are_lines(steps)) return CpuProgram::run(steps, order);
    Lines& lines = lines_.lend(queue());
    lines.assign(executables_, steps);
    queue().push([this, &lines, work = work_of(steps)] {
      const host::StandardFloats floats;
      share_batch(
          lines.size(), work, whole_team(),
          [&](Runner& runner, uint64_t first, uint64_t count) { lines.run(first, count, runner); });
    });
  }

 private:
  // Running out of memory here fails one call. In a queued task it would fault the device.
  void provide_partials(const plan::Step& step) const {
    const Executable& executable = executables_[step.kernel];
    const uint64_t bytes = executable.blueprint.target ? large_partials(executable, step) : 0;
    if (bytes == 0) return;
    const auto room = std::make_shared<Scratch>();
    room->reserve(bytes);
    queue().push([room, &leader = whole_team().leader()] { leader.partials = std::move(*room); });
  }

  // Kernels with loops are left to the path that times them.
  bool are_lines(plan::Steps steps) const {
    const auto suits = [](const Blueprint& blueprint) {
      return Lines::can_hold(blueprint) && !blueprint.has_loops;
    };
    return std::ranges::all_of(executables_, suits, &Executable::blueprint) &&
           std::ranges::all_of(steps, [](const plan::Step& step) { return Lines::can_hold(step); });
  }

  // Recording a long batch takes as long as running it, so another thread runs it while the host
  // records the next.
  bool goes_beside_host(uint64_t steps) const {
    return !is_chain_ && steps >= kLongBatch && resources_.threads > 1;
  }

  bool is_brief(plan::Steps steps) const override {
    return !goes_beside_host(steps.size()) && CpuProgram::is_brief(steps);
  }

  void run_steps(plan::Steps steps, const Team& team) const override {
    if (steps.size() == 1) return run_step(steps.front(), team);
    if (is_chain_) return run_small_steps(executables_, steps, team.leader());
    share_batch(steps.size(), work_of(steps), team,
                [&](Runner& runner, uint64_t first, uint64_t count) {
                  run_small_steps(executables_, steps.subspan(first, count), runner);
                });
  }

  template <class Job>
  void share_batch(uint64_t steps, uint64_t work, const Team& team, const Job& job) const {
    const bool host_is_busy = goes_beside_host(steps) && !queue().is_awaited();
    if (host_is_busy && work <= kBriefWork) return job(team.leader(), 0, steps);
    team.share(steps, work, job);
  }

  uint64_t work_of(plan::Steps steps) const override {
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
    } else if (!packed_ || !packed_->run(step, team, resources_)) {
      run_map(executable, step, team, resources_);
    }
  }

  bool is_chain_;
  std::vector<Executable> executables_;
  std::optional<Packed> packed_;
  Resources resources_;
  host::Recycler<Lines> lines_;
};

class SweepProgram final : public CpuProgram {
 public:
  SweepProgram(host::Queue& queue, const plan::Launch& launch, const Team& team, Sweep sweep,
               const Resources& resources)
      : CpuProgram(queue, launch, team, sweep.has_loops()),
        sweep_(std::move(sweep)),
        resources_(resources) {}

 private:
  uint64_t work_of(plan::Steps steps) const override {
    return kWorkPerStep + steps.front().space.count() * sweep_.load().work;
  }

  void run_steps(plan::Steps steps, const Team& team) const override {
    sweep_.run(steps.front(), team, resources_);
  }

  Sweep sweep_;
  Resources resources_;
};

class RowsProgram final : public CpuProgram {
 public:
  RowsProgram(host::Queue& queue, const plan::Launch& launch, const Team& team, Rows rows,
              const Resources& resources)
      : CpuProgram(queue, launch, team, false), rows_(std::move(rows)), resources_(resources) {}

 private:
  uint64_t work_of(plan::Steps steps) const override {
    return kWorkPerStep + steps.front().space.count() * rows_.cost();
  }

  void run_steps(plan::Steps steps, const Team& team) const override {
    rows_.run(steps.front(), team, resources_);
  }

  Rows rows_;
  Resources resources_;
};

class GroupProgram final : public CpuProgram {
 public:
  // The blueprint is that of one instance, and the executable that of a whole group.
  GroupProgram(host::Queue& queue, const plan::Launch& launch, const Team& team,
               const Blueprint& blueprint, Executable executable)
      : CpuProgram(queue, launch, team, blueprint.has_loops),
        kernel_(launch.kernels.front()),
        cost_(blueprint.cost),
        executable_(std::move(executable)) {}

 private:
  uint64_t work_of(plan::Steps steps) const override {
    return kWorkPerStep + steps.front().space.count() * cost_;
  }

  void run_steps(plan::Steps steps, const Team& team) const override {
    run_groups(*kernel_, executable_, steps.front(), team, work_of(steps));
  }

  std::shared_ptr<const ir::Kernel> kernel_;
  uint64_t cost_;
  Executable executable_;
};

class TallyingProgram final : public CpuProgram {
 public:
  TallyingProgram(host::Queue& queue, const plan::Launch& launch, const Team& team,
                  Tallying tallying, const Resources& resources)
      : CpuProgram(queue, launch, team, tallying.blueprint().has_loops),
        tallying_(std::move(tallying)),
        resources_(resources) {}

 private:
  uint64_t work_of(plan::Steps steps) const override {
    return kWorkPerStep + steps.front().space.count() * tallying_.blueprint().cost;
  }

  void run_steps(plan::Steps steps, const Team& team) const override {
    tallying_.run(steps.front(), team, resources_);
  }

  Tallying tallying_;
  Resources resources_;
};

class CpuDevice final : public host::HostDevice {
 public:
  CpuDevice(Target target, uint64_t own_cache_bytes, uint64_t shared_cache_bytes)
      : library_(std::move(target)),
        resources_{threads(), own_cache_bytes, shared_cache_bytes},
        runners_(threads()),
        pool_(threads()) {}

  // The hardware follows only so many streams of addresses at once.
  Traits traits() const override { return {.max_operands = 32}; }

  double estimate(const plan::Group& group) const override {
    if (group.folds != nullptr && !can_hold_rows(group, resources_))
      return std::numeric_limits<double>::infinity();
    return cpu::estimate(group, resources_) - (group.is_link ? kSecondsSavedByLink : 0);
  }

  // Most code takes any step: what a variant could promise is cheap to test as it runs.
  plan::Variant choose(const plan::Launch& launch, plan::Steps steps) const override {
    if (launch.kind == plan::LaunchKind::Map) {
      const uint64_t tallies =
          choose_private_tallies(*launch.kernels.front(), steps.front(), resources_);
      if (tallies != 0) return {.strategy = tallies << kTalliesShift};
    }
    if (launch.kind == plan::LaunchKind::Map &&
        may_gain_from_packing(*launch.kernels.front(), steps.front().space))
      return kMayBePacked;
    if (launch.kind == plan::LaunchKind::Rows)
      return rows_variant(*launch.kernels.front(), steps.front());
    if (launch.kind != plan::LaunchKind::Group) return {};
    return group_variant(*launch.kernels.front(), steps.front().space, library_.instructions());
  }

  std::unique_ptr<Program> build(const plan::Launch& launch, const plan::Variant& variant,
                                 Effort effort) override {
    const Team team(runners_, pool_);
    if (launch.kind == plan::LaunchKind::Sweep) {
      std::optional<Sweep> sweep = Sweep::obtain(*launch.kernels.front(), library_, effort);
      if (!sweep) return nullptr;
      return std::make_unique<SweepProgram>(queue(), launch, team, std::move(*sweep), resources_);
    }
    if (launch.kind == plan::LaunchKind::Rows) {
      std::optional<Rows> rows = Rows::obtain(*launch.kernels.front(), variant, library_, effort);
      if (!rows) return nullptr;
      return std::make_unique<RowsProgram>(queue(), launch, team, std::move(*rows), resources_);
    }
    if (launch.kind == plan::LaunchKind::Group) {
      const ir::Kernel& kernel = *launch.kernels.front();
      const InstructionSet& instructions = library_.instructions();
      std::optional<Executable> executable =
          library_.obtain(gang_kernel(kernel, variant, instructions), effort, Residence::Cache);
      if (!executable) return nullptr;
      return std::make_unique<GroupProgram>(queue(), launch, team, Blueprint(kernel, instructions),
                                            std::move(*executable));
    }
    if (const uint8_t tallies = variant.strategy >> kTalliesShift; tallies != 0) {
      auto tallying = Tallying::obtain(*launch.kernels.front(), tallies, library_, effort);
      if (!tallying) return nullptr;
      return std::make_unique<TallyingProgram>(queue(), launch, team, std::move(*tallying),
                                               resources_);
    }
    std::vector<Executable> executables;
    for (const auto& kernel : launch.kernels) {
      std::optional<Executable> executable = library_.obtain(*kernel, effort);
      if (!executable) return nullptr;
      executables.push_back(std::move(*executable));
    }
    std::optional<Packed> packed;
    if (const auto packing = variant == kMayBePacked
                                 ? packing_of(*launch.kernels.front(), library_.instructions())
                                 : std::nullopt) {
      std::optional<Executable> packer = library_.obtain(packing->packer, effort);
      std::optional<Executable> user = library_.obtain(packing->user, effort);
      if (!packer || !user) return nullptr;
      packed = {std::move(*packer), std::move(*user), packing->panels};
    }
    return std::make_unique<MapProgram>(queue(), launch, team, std::move(executables),
                                        std::move(packed), resources_);
  }

 private:
  Library library_;
  Resources resources_;
  std::vector<Runner> runners_;
  ThreadPool pool_;
};

}  // namespace

std::unique_ptr<Device> open_device(Target target, uint64_t own_cache_bytes,
                                    uint64_t shared_cache_bytes) {
  return std::make_unique<CpuDevice>(std::move(target), own_cache_bytes, shared_cache_bytes);
}

}  // namespace freshet::backend::cpu
