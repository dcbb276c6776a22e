#include "runtime/execute/programs.h"

#include <algorithm>
#include <array>
#include <utility>

#include "backend/cache.h"
#include "backend/cuda/nvtx.h"
#include "plan/batching.h"
#include "runtime/process/large_stack.h"

namespace freshet::runtime {
namespace {

using backend::Effort;
using graph::Routine;

// Seconds. Looking on disk means generating the source, since that is the key.
constexpr double kCostOfLooking = 0.5e-3;
constexpr double kWorthCompiling = 4e-3;
constexpr double kWorthCompilingSweep = 10e-3;
constexpr double kCostOfCompiling = 0.2;
// A kernel that has saved less is still promising if it recurs, or saves far more than launches.
constexpr double kLeastPromise = 0.1e-3;
constexpr double kLeastPromiseOfPart = 10e-6;
constexpr double kPromisingRepeats = 2.5;

constexpr uint32_t kRehearsals = 24;
constexpr uint32_t kMaxStandIns = 2;
constexpr uint32_t kMaxStandInSize = 1500;  // instructions
constexpr size_t kMaxIdleBatches = 64;
constexpr uint32_t kMaxGrownBatchSize = 2000;  // instructions

uint32_t total_size(std::span<const Routine* const> routines) {
  uint32_t size = 0;
  for (const Routine* routine : routines) size += routine->size;
  return size;
}

}  // namespace

Programs::Programs(backend::Device& device, bool eager) : device_(device), eager_(eager) {}

bool Programs::Entry::holds_code() const {
  return std::ranges::any_of(builds, [](const Build& build) {
    return build.program != nullptr || build.coming != nullptr;
  });
}

Programs::Build& Programs::build_for(Entry& entry, plan::Steps steps) {
  const auto choose = [&] { return device_.choose(entry.launch, steps); };
  // A device studies a kernel when it first meets it.
  const plan::Variant variant = entry.builds.empty() ? with_large_stack(choose) : choose();
  const auto found = std::ranges::find(entry.builds, variant, &Build::variant);
  return found != entry.builds.end() ? *found : entry.builds.emplace_back(Build{variant});
}

std::unique_ptr<backend::Program> Programs::make(const Entry& entry, const Build& build,
                                                 Effort effort) const {
  const auto compile = [&] { return device_.build(entry.launch, build.variant, effort); };
  return backend::cuda::with_nvtx_range(with_large_stack(compile), entry.launch);
}

void Programs::attempt(const Entry& entry, Build& build, Effort effort) {
  if (build.program != nullptr || !build.failure.empty()) return;
  if (effort == Effort::CacheOnly && std::exchange(build.is_uncached, true)) return;
  try {
    build.program = make(entry, build, effort);
  } catch (const backend::OutOfMemory&) {
    throw;
  } catch (const std::exception& error) {
    build.failure = error.what();
  }
}

backend::Program* Programs::single(const Routine& routine, plan::Steps steps, Effort effort) {
  Entry& entry = entries_[routine.id];
  if (entry.launch.kernels.empty()) entry.launch = plan::launch_of(routine);
  Build& build = build_for(entry, steps);
  if (build.program != nullptr) return build.program.get();
  const uint64_t misses = backend::cache::misses();
  attempt(entry, build, effort);
  entry.was_compiled |= backend::cache::misses() != misses;
  if (!build.failure.empty() && effort == Effort::Compile) throw backend::Error(build.failure);
  return build.program.get();
}

backend::Program* Programs::merged(const Routine& routine, plan::Steps steps,
                                   const Merger& merger) {
  if (entries_.size() >= trim_at_) {
    std::erase_if(entries_, [](const auto& each) { return !each.second.holds_code(); });
    trim_at_ = std::max(trim_at_, 2 * entries_.size());
  }
  Entry& entry = entries_[routine.id];
  // A loop's last sweep may store more than the others, and is worth compiling when they are.
  const bool is_sweep = routine.is_sweep && !routine.reduces;  // a total is as quick as a map
  if (is_sweep && !merger.parts.empty()) {
    double& shared = forgone_by_sweeps_[{merger.parts.front()->id, merger.parts.size()}];
    entry.seconds_forgone = std::exchange(shared, shared + merger.seconds_saved);
  }
  note_absence(entry, merger);
  const bool is_rehearsed = merger.ends_turn && is_rehearsing();
  rehearsals_left_ -= is_rehearsed ? 1 : 0;
  entry.is_promising |= is_rehearsed;
  // Looking for a sweep takes about as long as it must save to be worth compiling.
  const bool is_due = is_sweep ? eager_ || entry.seconds_forgone >= kWorthCompilingSweep
                               : is_worth_a_look(entry, merger);
  if (!is_due && !entry.is_promising) return nullptr;
  try {
    if (entry.launch.kernels.empty()) entry.launch = plan::launch_of(routine);
  } catch (const std::exception&) {
    entries_.erase(routine.id);  // which counts as a failure
    throw;
  }
  return consider(entry, steps, merger);
}

backend::Program* Programs::shared(plan::LaunchKind kind, std::span<const Routine* const> routines,
                                   std::span<plan::Step> steps, const Merger& merger) {
  Batch& batch = batch_with(kind, routines);
  note_absence(batch.entry, merger);
  if (!is_worth_a_look(batch.entry, merger) && !batch.entry.is_promising) return nullptr;
  batch.renumber(routines, steps);
  return consider(batch.entry, steps, merger);
}

bool Programs::Batch::serves(std::span<const Routine* const> wanted) const {
  return std::ranges::all_of(wanted, [&](const Routine* routine) {
    return std::ranges::find(routines, routine) != routines.end();
  });
}

void Programs::Batch::renumber(std::span<const Routine* const> wanted,
                               std::span<plan::Step> steps) const {
  std::array<uint32_t, kMaxKernelsInBatch> numbers{};
  for (size_t i = 0; i < wanted.size(); i++) {
    numbers[i] = std::ranges::find(routines, wanted[i]) - routines.begin();
  }
  for (plan::Step& step : steps) step.kernel = numbers[step.kernel];
}

// A batch serves any subset of its kernels. A new one takes in the last one's too, so that a
// program compiles about as many batches as it has kernels, not one for each combination.
Programs::Batch& Programs::batch_with(plan::LaunchKind kind,
                                      std::span<const Routine* const> routines) {
  const auto is_alike = [&](const Batch& batch) { return batch.entry.launch.kind == kind; };
  for (Batch& batch : batches_) {
    if (is_alike(batch) && batch.serves(routines) && batch.entry.holds_code()) return batch;
  }
  for (Batch& batch : batches_) {
    if (is_alike(batch) && batch.serves(routines)) return batch;
  }

  if (batches_.size() > kMaxIdleBatches) {
    batches_.remove_if([](const Batch& batch) { return !batch.entry.holds_code(); });
  }
  std::vector<const Routine*> all(routines.begin(), routines.end());
  const auto last = std::ranges::find_if(batches_, is_alike);
  if (last != batches_.end() && last->routines[0]->is_fast() == all[0]->is_fast()) {
    for (const Routine* routine : last->routines) {
      if (std::ranges::find(all, routine) == all.end()) all.push_back(routine);
    }
    if (all.size() > kMaxKernelsInBatch || total_size(all) > kMaxGrownBatchSize) {
      all.resize(routines.size());
    }
  }
  // By name, so that the next run finds the same code on disk.
  std::ranges::stable_sort(all, {}, &Routine::name);
  Batch& batch = batches_.emplace_front(Batch{std::move(all)});
  batch.entry.launch.kind = kind;
  for (const Routine* routine : batch.routines)
    batch.entry.launch.kernels.push_back(routine->code());
  return batch;
}

void Programs::note_absence(Entry& entry, const Merger& merger) {
  entry.seconds_forgone += merger.seconds_saved;
  entry.is_promising |=
      entry.seconds_forgone >= kLeastPromise &&
      (entry.seconds_forgone >= kPromisingRepeats * merger.seconds_saved ||
       merger.seconds_saved >= kLeastPromiseOfPart * static_cast<double>(merger.parts.size()));
}

bool Programs::is_worth_a_look(const Entry& entry, const Merger& merger) {
  if (eager_ || merger.is_urgent || !entry.builds.empty() ||
      entry.seconds_forgone >= kCostOfLooking)
    return true;
  // Running the parts would mean looking for those instead.
  return std::ranges::any_of(merger.parts,
                             [&](const Routine* part) { return !entries_[part->id].holds_code(); });
}

backend::Program* Programs::consider(Entry& entry, plan::Steps steps, const Merger& merger) {
  Build& build = build_for(entry, steps);
  if (build.program != nullptr) return build.program.get();
  const bool is_urgent = eager_ || merger.is_urgent || merger.seconds_saved >= kCostOfCompiling;
  const bool is_sweep =
      entry.launch.kind == plan::LaunchKind::Sweep && !entry.launch.kernels[0]->reduction;
  const bool has_paid =
      entry.seconds_forgone >= (is_sweep ? kWorthCompilingSweep : kWorthCompiling);
  if (build.coming != nullptr) {
    if (is_urgent) builders_.settle(*build.coming);
    if (!build.coming->is_done()) {
      if (has_paid) builders_.hurry(*build.coming);
      return nullptr;
    }
    collect(build);
  }
  // A sweep takes several times as long to find as its parts. If those were not on disk, it will
  // not be either.
  const auto is_new = [&](const Routine* part) { return entries_[part->id].was_compiled; };
  const bool is_lost = is_sweep && std::ranges::any_of(merger.parts, is_new);
  if (!is_urgent && !is_lost && (has_paid || !is_sweep)) attempt(entry, build, Effort::CacheOnly);
  if (build.program != nullptr || !build.failure.empty()) return build.program.get();

  if (is_urgent || (!is_sweep && replaces_owed_compiles(merger))) {
    attempt(entry, build, Effort::Compile);
  } else if (has_paid || entry.is_promising) {
    build.coming = builders_.order(
        [this, &entry, &build](Effort effort) { return make(entry, build, effort); },
        merger.seconds_saved, is_lost || build.is_uncached ? Effort::Compile : Effort::CacheOnly);
    if (has_paid && build.coming != nullptr) builders_.hurry(*build.coming);
    if (merger.ends_turn && !is_rehearsing()) rehearsals_left_ = kRehearsals;
  }
  return build.program.get();
}

bool Programs::replaces_owed_compiles(const Merger& merger) {
  if (total_size(merger.parts) > kMaxStandInSize) return false;
  const auto is_owed = [&](const Routine* part) {
    return entries_[part->id].stand_ins < kMaxStandIns && !merger.is_cached(*part);
  };
  std::vector<const Routine*>& parts = distinct_parts_;
  parts.assign(merger.parts.begin(), merger.parts.end());
  std::ranges::sort(parts);
  parts.erase(std::ranges::unique(parts).begin(), parts.end());
  if (std::ranges::count_if(parts, is_owed) < (merger.is_whole_graph ? 1 : 2)) return false;
  for (const Routine* part : parts) entries_[part->id].stand_ins++;
  return true;
}

void Programs::collect(Build& build) {
  const std::shared_ptr<Builders::Job> job = std::move(build.coming);
  build.program = std::move(job->program);
  build.failure = std::move(job->failure);
}

void Programs::clear() {
  const auto settle = [&](const Entry& entry) {
    for (const Build& build : entry.builds) {
      if (build.coming != nullptr) builders_.settle(*build.coming);
    }
  };
  for (const auto& [routine, entry] : entries_) settle(entry);
  for (const Batch& batch : batches_) settle(batch.entry);
  entries_.clear();
  forgone_by_sweeps_.clear();
  batches_.clear();
}

profile::Absence Programs::absence_of(const Routine& routine) const {
  using profile::Absence;
  const auto entry = entries_.find(routine.id);
  if (entry == entries_.end()) return Absence::Failed;
  for (const Build& build : entry->second.builds) {
    if (build.coming != nullptr) return Absence::Compiling;
    if (!build.failure.empty()) return Absence::Failed;
  }
  return Absence::NotWorthIt;
}

}  // namespace freshet::runtime
