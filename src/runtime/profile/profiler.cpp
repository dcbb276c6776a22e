#include "runtime/profile/profiler.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "backend/clock.h"
#include "plan/group.h"
#include "runtime/process/failures.h"
#include "runtime/profile/ranks.h"
#include "runtime/profile/report.h"
#include "runtime/profile/timed_device.h"
#include "runtime/profile/trace.h"

namespace freshet::runtime::profile {
namespace {

constexpr const char* kReportVariable = "FRESHET_PROFILE";
constexpr const char* kTraceVariable = "FRESHET_TRACE";

const int64_t kLoadTime = backend::now();
std::atomic<bool> was_requested = false;

std::string_view setting(const char* variable) {
  const char* value = std::getenv(variable);
  return value != nullptr && std::strcmp(value, "0") != 0 ? value : "";
}

Detail detail_asked_for() {
  const std::string_view asked = setting("FRESHET_ADVICE");
  if (asked.empty()) return Detail::LargestLosses;
  if (asked != "all") refuse_to_run(fmt::format("FRESHET_ADVICE is '{}'; use all or 0", asked));
  return Detail::All;
}

void save(const char* variable, const std::string& text) {
  write_report(variable, std::string(setting(variable)), text);
}

// Of the results of a merged task's calls.
uint64_t unstored_bytes(const graph::Graph& graph, const plan::Plan& plan, const plan::Task& task) {
  const std::span<const graph::Use> stored = graph.uses_of(graph.nodes[task.node]);
  uint64_t bytes = 0;
  for (const uint32_t member : plan.members_of(task)) {
    const graph::Node& call = graph.nodes[member];
    const graph::Port* port = call.routine->ports.data();
    for (const graph::Use& use : graph.uses_of(call)) {
      if (use.makes_value() && std::ranges::count(stored, use.writes, &graph::Use::writes) == 0) {
        bytes += call.space.count() * port->element_bytes;
      }
      port++;
    }
  }
  return bytes;
}

}  // namespace

void request() { was_requested = true; }

bool is_requested() {
  return was_requested || !setting(kReportVariable).empty() || !setting(kTraceVariable).empty();
}

std::unique_ptr<backend::Device> Profiler::open(const backend::DeviceEntry& entry,
                                                std::string_view backend_name, PlanMode mode) {
  detail_ = detail_asked_for();
  auto device = std::make_unique<TimedDevice>(entry.open(), record);
  device_ = device.get();
  record.opened = backend::now();
  record.device = fmt::format("{} ({})", entry.name, backend_name);
  record.traits = device->traits();
  const plan::Stage idle;
  record.seconds_per_launch = device->estimate({.stages = {&idle, 1}});
  record.merges = mode != PlanMode::Off && !record.traits.is_interpreter;
  record.is_tracing = !setting(kTraceVariable).empty();
  return device;
}

void Profiler::note_launch(const plan::Plan& plan, const graph::Graph& graph,
                           std::span<const plan::Task> tasks, bool is_chain) {
  std::vector<std::string> names;
  uint64_t calls = 0;
  const std::lock_guard lock(record.mutex);
  for (const plan::Task& task : tasks) {
    calls += task.member_count;
    record.unstored_bytes += unstored_bytes(graph, plan, task);
    for (const uint32_t member : plan.members_of(task)) {
      const graph::Routine& routine = *graph.nodes[member].routine;
      std::string name = title_of(routine.name);
      if (std::ranges::count(names, name) > 0) continue;
      record.kernel_sizes[name] = routine.size;
      names.push_back(std::move(name));
    }
  }
  Form form = calls == 1 ? Form::Alone : Form::Fused;
  if (graph.nodes[tasks[0].node].routine->is_sweep) form = Form::Swept;
  if (tasks.size() > 1) {
    form = is_chain ? Form::Chained : Form::Batched;
    std::ranges::sort(names);
  }
  device_->announce(
      {fmt::format("{}", fmt::join(names, tasks.size() > 1 ? ", " : " + ")), form, names}, calls);
}

void Profiler::note_prelude(const graph::Routine& routine) {
  device_->announce({"the ends of " + title_of(routine.name), Form::Alone}, 0);
}

void Profiler::note_replay() { device_->announce_repeats(); }

void Profiler::note_exchange(uint64_t bytes_sent, int64_t start) {
  const int64_t time = backend::now() - start;
  if (Visit* visit = Visit::current()) visit->add(Delay::Waiting, time);
  const std::lock_guard lock(record.mutex);
  record.exchanges.count++;
  record.exchanges.time += time;
  record.exchanges.bytes += bytes_sent;
  record.trace("exchange", {nullptr, "exchange", this_thread(), start, time, 0, bytes_sent});
}

void Profiler::conclude(const Ledger& ledger) {
  record.peak_bytes = ledger.stats.peak_device_bytes;
  if (std::exchange(is_concluded_, true)) return;
  merges.note_abandoned();
  close(ledger, !setting(kReportVariable).empty());
}

std::string Profiler::report(const Ledger& ledger, Detail detail) {
  close(ledger, record.peak_bytes_per_second == 0);
  const std::lock_guard lock(record.mutex);
  return report_of(record, kLoadTime, std::max(detail, detail_));
}

void Profiler::close(const Ledger& ledger, bool needs_peak) {
  record.peak_bytes = ledger.stats.peak_device_bytes;
  record.detours = ranks_section(ledger);
  record.closed = backend::now();
  try {
    device_->wait(device_->submit());
    if (needs_peak && !record.traits.is_interpreter) device_->measure_peak();
  } catch (const backend::Error&) {
    // The report does without a peak if the device is full or has faulted.
  }
}

void publish(std::span<Profiler* const> profilers) {
  std::vector<const Record*> records;
  std::vector<std::unique_lock<std::mutex>> locks;
  for (Profiler* profiler : profilers) {
    records.push_back(&profiler->record);
    locks.emplace_back(profiler->record.mutex);
  }
  if (!setting(kTraceVariable).empty()) save(kTraceVariable, trace_of(records, kLoadTime));
  if (setting(kReportVariable).empty()) return;
  std::string text = records.empty() ? "freshet profile: the program used no stream\n" : "";
  for (const Profiler* each : profilers) text += report_of(each->record, kLoadTime, each->detail());
  if (setting(kReportVariable) != "1") return save(kReportVariable, text);
  if (own_rank > 0) return;
  std::fflush(stdout);
  std::fputs(text.c_str(), stderr);
}

}  // namespace freshet::runtime::profile
