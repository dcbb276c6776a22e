#include "runtime/profile/timed_device.h"

#include <algorithm>
#include <utility>

#include "backend/clock.h"
#include "runtime/profile/traffic.h"
#include "runtime/profile/visit.h"

namespace freshet::runtime::profile {
namespace {

using backend::now;
using backend::Ticket;

// A program that never waits would otherwise keep a stopwatch for every launch.
constexpr size_t kMaxPending = 4096;

void charge(Delay delay, int64_t time) {
  if (Visit* visit = Visit::current()) visit->add(delay, time);
}

int64_t overlap(const backend::Stopwatch::Reading& reading, int64_t from, int64_t until) {
  return std::max<int64_t>(
      std::min(reading.start + reading.nanoseconds, until) - std::max(reading.start, from), 0);
}

std::string name_of(const plan::Launch& launch) {
  std::string name = launch.kind == plan::LaunchKind::Batch ? "a batch of " : "";
  if (launch.kind == plan::LaunchKind::Chain) name = "a chain of ";
  for (const auto& kernel : launch.kernels) {
    name += (kernel == launch.kernels.front() ? "" : ", ") + title_of(kernel->name);
  }
  return name;
}

}  // namespace

class TimedDevice::TimedProgram final : public backend::Program {
 public:
  TimedProgram(TimedDevice& device, std::unique_ptr<Program> program, const plan::Launch& launch)
      : device_(device), program_(std::move(program)) {
    for (const auto& kernel : launch.kernels) traffic_.emplace_back(*kernel);
  }

  void run(plan::Steps steps, backend::Order /*order*/) override {
    if (device_.label_) label_ = *device_.label_;
    uint64_t bytes = 0;
    for (const plan::Step& step : steps) {
      bytes += traffic_[step.kernel].bytes(step);
      traffic_[step.kernel].advise(step, label_, device_.record_);
    }
    const uint64_t calls = device_.label_ ? std::exchange(device_.calls_, 0) : steps.size();
    device_.time({.label = label_, .calls = calls, .bytes = bytes},
                 [&] { program_->run(steps, backend::Order::After); });
  }

 private:
  TimedDevice& device_;
  std::unique_ptr<Program> program_;
  std::vector<Traffic> traffic_;  // by kernel
  Label label_;                   // of its last run
};

void TimedDevice::announce(Label label, uint64_t calls) {
  label_ = std::move(label);
  calls_ = calls;
}

template <class Queue>
void TimedDevice::time(Pending pending, const Queue& queue) {
  const auto keep = [&] {
    pending.stopwatch->stop();
    const std::lock_guard lock(record_.mutex);
    pending_.push_back(std::move(pending));
  };
  const int64_t start = now();
  pending.stopwatch = inner().start_stopwatch();
  try {
    queue();
  } catch (const std::exception&) {
    keep();
    throw;
  }
  if (record_.traits.host_memory == backend::HostMemory::Unified && Visit::current() != nullptr) {
    pending.held_from = start;
    pending.held_until = now();
    charge(Delay::Waiting, pending.held_until - start);
  }
  keep();
}

// Looking in the cache first is how a hit is told from a miss.
std::unique_ptr<backend::Program> TimedDevice::build(const plan::Launch& launch,
                                                     const plan::Variant& variant,
                                                     backend::Effort effort) {
  const int64_t start = now();
  auto program = inner().build(launch, variant, backend::Effort::CacheOnly);
  const bool was_cached = program != nullptr;
  if (!was_cached && effort == backend::Effort::Compile) {
    program = inner().build(launch, variant, effort);
  }
  const int64_t time = now() - start;
  charge(Delay::Loading, time);
  if (program == nullptr) return nullptr;
  const Load load{name_of(launch), start, time, was_cached, Visit::current() != nullptr};
  program = std::make_unique<TimedProgram>(*this, std::move(program), launch);
  const std::lock_guard lock(record_.mutex);
  record_.loads.push_back(load);
  record_.trace((was_cached ? "load " : "compile ") + load.name,
                {.category = "code", .thread = this_thread(), .start = start, .time = time});
  return program;
}

std::unique_ptr<backend::Buffer> TimedDevice::allocate(uint64_t bytes, backend::Place place) {
  const int64_t start = now();
  auto buffer = inner().allocate(bytes, place);
  const int64_t time = now() - start;
  charge(Delay::Allocating, time);
  const std::lock_guard lock(record_.mutex);
  record_.trace("allocate", {nullptr, "memory", this_thread(), start, time, 0, bytes});
  return buffer;
}

void TimedDevice::zero(plan::Address to, uint64_t bytes) {
  time({.label = {"(fills)"}, .bytes = bytes}, [&] { inner().zero(to, bytes); });
}

void TimedDevice::copy(const backend::Rows& rows) {
  time({.label = {"(copies)"}, .bytes = 2 * rows.count * rows.first.bytes},
       [&] { inner().copy(rows); });
}

void TimedDevice::copy_together(std::span<const backend::Piece> pieces) {
  uint64_t bytes = 0;
  for (const backend::Piece& piece : pieces) bytes += piece.bytes;
  time({.label = {"(small transfers)"}, .bytes = bytes}, [&] { inner().copy_together(pieces); });
}

template <class Transfer>
void TimedDevice::trace_transfer(const char* name, uint64_t bytes, const Transfer& transfer) {
  const int64_t start = now();
  transfer();
  const int64_t time = now() - start;
  const std::lock_guard lock(record_.mutex);
  record_.trace(name, {nullptr, "transfer", this_thread(), start, time, 0, bytes});
}

// Both wait first, so that the time goes to the work that they wait for.
void TimedDevice::upload(plan::Address to, const void* from, uint64_t bytes, Ticket idle) {
  if (!inner().has_reached(idle)) wait(idle);
  trace_transfer("upload", bytes, [&] { inner().upload(to, from, bytes, idle); });
}

void TimedDevice::download(void* to, plan::Address from, uint64_t bytes, Ticket ready) {
  if (!inner().has_reached(ready)) wait(ready);
  trace_transfer("download", bytes, [&] { inner().download(to, from, bytes, ready); });
}

Ticket TimedDevice::submit() {
  const Ticket ticket = inner().submit();
  Ticket old = UINT64_MAX;
  {
    const std::lock_guard lock(record_.mutex);
    for (auto each = pending_.rbegin(); each != pending_.rend() && each->ticket == UINT64_MAX;
         ++each) {
      each->ticket = ticket;
    }
    if (pending_.size() > kMaxPending) old = pending_[kMaxPending / 2].ticket;
  }
  if (old != UINT64_MAX && inner().has_reached(old)) collect(old, 0, 0);
  return ticket;
}

void TimedDevice::wait(Ticket ticket) {
  const int64_t start = now();
  inner().wait(ticket);
  const int64_t end = now();
  Visit* const visit = Visit::current();
  collect(ticket, start, visit != nullptr ? end : start);
  if (visit == nullptr) return;
  visit->add(Delay::Waiting, end - start);
  visit->excuse(now() - end);
  const std::lock_guard lock(record_.mutex);
  record_.trace("wait", {nullptr, "wait", this_thread(), start, end - start});
}

void TimedDevice::collect(Ticket ticket, int64_t waited_from, int64_t waited_until) {
  const std::lock_guard lock(record_.mutex);
  for (; !pending_.empty() && pending_.front().ticket <= ticket; pending_.pop_front()) {
    const Pending& done = pending_.front();
    const backend::Stopwatch::Reading reading = done.stopwatch->read();
    Work& work = record_.work[done.label];
    work.calls += done.calls;
    work.launches++;
    work.time += reading.nanoseconds;
    work.bytes += done.bytes;
    work.waited += overlap(reading, done.held_from, done.held_until) +
                   overlap(reading, waited_from, waited_until);
    if (reading.largest.threads > work.largest.threads) work.largest = reading.largest;
    const bool is_kernel = done.label.form != Form::Memory;
    record_.trace(done.label.name,
                  {nullptr, is_kernel ? kFormNames[static_cast<size_t>(done.label.form)] : "memory",
                   0, reading.start, reading.nanoseconds, done.calls, done.bytes});
  }
}

// The best of a few, between two buffers that no cache holds.
void TimedDevice::measure_peak() {
  constexpr int kTrials = 3;
  const uint64_t bytes = std::min<uint64_t>(256 << 20, record_.traits.max_allocation);
  const auto from = inner().allocate(bytes, backend::Place::Device);
  const auto to = inner().allocate(bytes, backend::Place::Device);
  inner().zero({from.get()}, bytes);
  inner().zero({to.get()}, bytes);
  int64_t best = INT64_MAX;
  for (int trial = 0; trial < kTrials; trial++) {
    const auto stopwatch = inner().start_stopwatch();
    inner().copy({{{to.get()}, {from.get()}, bytes}});
    stopwatch->stop();
    inner().wait(inner().submit());
    best = std::min(best, stopwatch->read().nanoseconds);
  }
  const std::lock_guard lock(record_.mutex);
  if (best > 0)
    record_.peak_bytes_per_second = 2e9 * static_cast<double>(bytes) / static_cast<double>(best);
}

}  // namespace freshet::runtime::profile
