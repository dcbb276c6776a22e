#include <algorithm>
#include <limits>
#include <unordered_map>

#include "backend/gpu/copier.h"
#include "backend/gpu/driver.h"
#include "backend/gpu/programs.h"
#include "backend/gpu/resident_program.h"
#include "backend/gpu/rows.h"
#include "backend/gpu/schedule/chain.h"
#include "backend/gpu/schedule/crews/choice.h"
#include "backend/gpu/schedule/group.h"
#include "backend/gpu/schedule/resident/choice.h"
#include "backend/gpu/schedule/reuse/choice.h"
#include "backend/gpu/schedule/strategy.h"
#include "backend/gpu/schedule/sweep/cost.h"
#include "backend/gpu/schedule/total/tiles.h"
#include "backend/gpu/sweeps.h"
#include "backend/gpu/totals.h"

namespace freshet::backend::gpu {
namespace {

// Parameters that a launch may need beside its operands: scratch, tables and a few arguments.
constexpr uint32_t kOwnBuffers = 4;

// The profiles of the kernels that are still alive.
class Profiles {
 public:
  struct Entry {
    std::weak_ptr<const ir::Kernel> kernel;
    schedule::Profile profile;
    schedule::reuse::Options blockings;
    schedule::crews::Options crews;
    schedule::resident::Study residence;
  };

  const Entry& of(const std::shared_ptr<const ir::Kernel>& kernel, const schedule::Limits& limits) {
    if (entries_.size() >= sweep_at_) {
      std::erase_if(entries_, [](const auto& entry) { return entry.second.kernel.expired(); });
      sweep_at_ = std::max(sweep_at_, 2 * entries_.size());
    }
    Entry& entry = entries_[kernel.get()];
    if (!entry.kernel.expired()) return entry;
    if (kernel->group_size != 0) {
      entry = {kernel, schedule::profile_of(schedule::unroll_for_groups(*kernel, limits))};
    } else {
      entry = {kernel,
               schedule::profile_of(*kernel),
               {*kernel, limits},
               {*kernel, limits},
               schedule::resident::Study(*kernel)};
    }
    return entry;
  }

 private:
  std::unordered_map<const ir::Kernel*, Entry> entries_;
  size_t sweep_at_ = 256;
};

class GpuDevice final : public Device {
 public:
  explicit GpuDevice(std::unique_ptr<Driver> driver)
      : driver_(std::move(driver)),
        queue_(driver_->queue()),
        workspace_(*driver_),
        copier_(workspace_),
        rows_(driver_->limits()),
        sweeps_(driver_->limits()) {}

  // Queued work may still use the workspace.
  ~GpuDevice() override {
    try {
      queue_.finish();
    } catch (const Error&) {
      // A device that has faulted runs nothing more.
    }
  }

  Traits traits() const override {
    const schedule::Limits& limits = driver_->limits();
    const uint32_t buffers = limits.parameter_bytes / buffer_parameter_bytes(driver_->language());
    return {.host_memory = driver_->host_memory(),
            .has_raw_pointers = limits.has_raw_pointers,
            .starts_groups_in_order = limits.is_nvidia,
            .has_doubles = limits.has_doubles,
            .max_operands = std::min(Traits{}.max_operands, buffers - kOwnBuffers),
            .shared_bytes = std::max(limits.shared_bytes, limits.shared_bytes_on_request),
            .max_allocation = limits.max_allocation};
  }

  double estimate(const plan::Group& group) const override {
    if (group.folds != nullptr && !rows_.can_hold(group))
      return std::numeric_limits<double>::infinity();
    if (group.is_link) return schedule::link_seconds(group, driver_->limits());
    if (group.folds == nullptr && std::ranges::any_of(group.stages, &plan::Stage::reduced_bytes))
      return schedule::total::estimate(group, driver_->limits());
    return schedule::sweep::estimate(group, driver_->limits());
  }

  plan::Variant choose(const plan::Launch& launch, plan::Steps steps) const override {
    if (launch.kind == plan::LaunchKind::Batch || launch.kind == plan::LaunchKind::Chain)
      return schedule::choose_batch(steps);
    const auto& kernel = launch.kernels.front();
    if (launch.kind == plan::LaunchKind::Rows) return rows_.choose(kernel, steps.front());
    const schedule::Limits& limits = driver_->limits();
    if (schedule::total::is_total(*kernel, steps.front())) {
      return schedule::total::choose(*kernel, profiles_.of(kernel, limits).profile, steps.front(),
                                     limits);
    }
    if (launch.kind == plan::LaunchKind::Sweep) return sweeps_.choose(kernel, steps.front());
    const Profiles::Entry& known = profiles_.of(kernel, limits);
    if (launch.kind == plan::LaunchKind::Group) {
      return schedule::choose_group(*kernel, known.profile, steps.front());
    }
    if (const auto resident = known.residence.choose(steps.front(), limits)) return *resident;
    const plan::Variant plain = schedule::choose_map(*kernel, known.profile, steps.front(), limits);
    if (const auto crewed = known.crews.improve(plain, steps.front(), limits)) return *crewed;
    if (!kernel->reduction && schedule::Strategy::of(plain).transposes()) return plain;
    return known.blockings.improve(plain, steps.front(), limits);
  }

  std::unique_ptr<Program> build(const plan::Launch& launch, const plan::Variant& variant,
                                 Effort effort) override {
    if (launch.kind == plan::LaunchKind::Rows) {
      return build_rows(workspace_, *launch.kernels.front(), variant, effort);
    }
    if (schedule::total::is_total(*launch.kernels.front(), variant))
      return build_total(workspace_, launch.kernels.front(), variant, effort);
    if (launch.kind == plan::LaunchKind::Sweep) {
      return build_sweep(workspace_, *launch.kernels.front(), variant, effort);
    }
    if (launch.kind == plan::LaunchKind::Map && schedule::resident::is_resident(variant)) {
      return build_resident(workspace_, *launch.kernels.front(), variant, effort);
    }
    return build_program(workspace_, launch, variant, effort);
  }

  std::unique_ptr<Buffer> allocate(uint64_t bytes, Place place) override {
    return driver_->allocate(bytes, place);
  }
  void zero(Address to, uint64_t bytes) override { driver_->zero(to, bytes); }
  void copy(const Rows& rows) override { driver_->copy(rows); }
  void copy_together(std::span<const Piece> pieces) override { copier_.copy(pieces); }
  void upload(Address to, const void* from, uint64_t bytes, Ticket idle) override {
    queue_.upload(to, from, bytes, idle);
  }
  void download(void* to, Address from, uint64_t bytes, Ticket ready) override {
    queue_.download(to, from, bytes, ready);
  }

  std::unique_ptr<Stopwatch> start_stopwatch() override { return driver_->start_stopwatch(); }
  Exchange* exchange() override { return driver_->exchange(); }
  Ticket submit() override { return queue_.submit(); }
  bool has_reached(Ticket ticket) override { return queue_.has_reached(ticket); }
  void wait(Ticket ticket) override { queue_.wait(ticket); }

 private:
  std::unique_ptr<Driver> driver_;
  Queue& queue_;
  Workspace workspace_;
  Copier copier_;
  mutable Profiles profiles_;
  mutable RowChoices rows_;
  mutable SweepChoices sweeps_;
};

}  // namespace

std::unique_ptr<Device> make_device(std::unique_ptr<Driver> driver) {
  return std::make_unique<GpuDevice>(std::move(driver));
}

}  // namespace freshet::backend::gpu
