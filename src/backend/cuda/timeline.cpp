#include "backend/cuda/timeline.h"

#include <algorithm>
#include <thread>

namespace freshet::backend::cuda {
namespace {

using namespace std::chrono_literals;

// A faulted stream never writes its ticket, so those who wait must also ask the driver now and
// then.
constexpr auto kFaultCheckPeriod = 1ms;

// An event would slow every small round trip, so tickets get one only while streams are being held.
constexpr Ticket kMilestonesAfterHold = 256;

// A wait gives up more of its core the longer it has lasted, but is never late by more than about
// a hundredth of its length.
void pause_after(std::chrono::nanoseconds waited) {
  if (waited < 1ms) return;
  if (waited < 20ms) return std::this_thread::yield();
  std::this_thread::sleep_for(std::min<std::chrono::nanoseconds>(waited / 256, 1ms));
}

std::atomic_ref<uint32_t> word_in(const Buffer& buffer) {
  return std::atomic_ref(*reinterpret_cast<uint32_t*>(buffer.host));
}

}  // namespace

Timeline::Timeline(SharedContext context, CUstream stream, vendor::Fault& fault)
    : context_(std::move(context)),
      stream_(stream),
      fault_(fault),
      // Nothing else shares the cache line.
      word_(make_buffer(context_, 256, Place::Host)),
      tail_(make_event(context_)) {
  for (Milestone& milestone : milestones_) milestone.event = make_event(context_);
  word_in(*word_) = 0;
  const Context::Scope scope(*context_);
  has_memory_operations_ =
      api().cuStreamWriteValue32(stream_, word_->address, 0, CU_STREAM_WRITE_VALUE_DEFAULT) ==
      CUDA_SUCCESS;
}

void Timeline::mark() {
  // Counted first, so that the word is never ahead of it.
  const auto low = static_cast<uint32_t>(++latest_);
  const CUresult result =
      has_memory_operations_
          ? api().cuStreamWriteValue32(stream_, word_->address, low, CU_STREAM_WRITE_VALUE_DEFAULT)
          : api().cuMemsetD32Async(word_->address, low, 1, stream_);
  check(result, "finish its work");
  if (latest_ <= last_with_milestone_) {
    Milestone& milestone = milestones_[latest_ % milestones_.size()];
    check(api().cuEventRecord(milestone.event.get(), stream_), "order its work");
    milestone.ticket = latest_;
  }
  // That call stands for a check, so a short round trip never pays for one.
  next_fault_check_.store(Clock::now() + kFaultCheckPeriod, std::memory_order_relaxed);
}

void Timeline::hold(CUstream other, Ticket ticket) {
  if (has_reached(ticket)) return;
  last_with_milestone_ = latest_ + kMilestonesAfterHold;
  check(api().cuStreamWaitEvent(other, event_after(ticket), 0), "order two streams");
}

// The earliest that there is, so that the least work is waited for.
CUevent Timeline::event_after(Ticket ticket) {
  const Milestone* earliest = nullptr;
  for (const Milestone& each : milestones_) {
    if (each.ticket >= ticket && (earliest == nullptr || each.ticket < earliest->ticket)) {
      earliest = &each;
    }
  }
  if (earliest != nullptr) return earliest->event.get();
  check(api().cuEventRecord(tail_.get(), stream_), "order two streams");
  return tail_.get();
}

// A program may reset the device once it is done, which unmaps the word. So the wait at exit must
// not read it again.
bool Timeline::is_written(Ticket ticket) {
  if (ticket <= reached_.load(std::memory_order_acquire)) return true;
  const uint32_t low = word_in(*word_).load(std::memory_order_acquire);
  const Ticket latest = latest_;
  const uint32_t outstanding = static_cast<uint32_t>(latest) - low;
  if (ticket > latest - outstanding) return false;
  reached_.store(latest - outstanding, std::memory_order_release);
  return true;
}

void Timeline::watch_for_faults(Clock::time_point now) {
  if (now < next_fault_check_.load(std::memory_order_relaxed)) return;
  next_fault_check_.store(now + kFaultCheckPeriod, std::memory_order_relaxed);
  fault_.watch([&] {
    const Context::Scope scope(*context_);
    const CUresult result = api().cuStreamQuery(stream_);
    if (result != CUDA_ERROR_NOT_READY) check(result, "finish its work");
  });
}

bool Timeline::has_reached(Ticket ticket) {
  const bool is_reached = is_written(ticket);
  if (!is_reached) watch_for_faults(Clock::now());
  fault_.check();
  return is_reached;
}

void Timeline::wait(Ticket ticket) {
  if (has_reached(ticket)) return;
  const auto start = Clock::now();
  while (!has_reached(ticket)) pause_after(Clock::now() - start);
}

}  // namespace freshet::backend::cuda
