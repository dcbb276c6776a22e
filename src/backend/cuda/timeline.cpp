#include "backend/cuda/timeline.h"

#include <algorithm>
#include <thread>

namespace freshet::backend::cuda {
namespace {

using namespace std::chrono_literals;

// A faulted stream never writes its ticket, so those who wait must also ask the driver now and
// then.
constexpr auto kFaultCheckPeriod = 1ms;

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

Timeline::Timeline(SharedContext context, CUstream stream)
    : context_(std::move(context)),
      stream_(stream),
      // Nothing else shares the cache line.
      word_(make_buffer(context_, 256, Place::Host)),
      tail_(make_event(context_)) {
  word_in(*word_) = 0;
  const Context::Scope scope(*context_);
  has_memory_operations_ =
      api().cuStreamWriteValue32(stream_, word_->address, 0, CU_STREAM_WRITE_VALUE_DEFAULT) ==
      CUDA_SUCCESS;
}

Ticket Timeline::mark() {
  // Counted first, so that the word is never ahead of it.
  const Ticket ticket = ++latest_;
  const auto low = static_cast<uint32_t>(ticket);
  const CUresult result =
      has_memory_operations_
          ? api().cuStreamWriteValue32(stream_, word_->address, low, CU_STREAM_WRITE_VALUE_DEFAULT)
          : api().cuMemsetD32Async(word_->address, low, 1, stream_);
  if (result != CUDA_SUCCESS) fault_ = result;
  // That call stands for a check, so a short round trip never pays for one.
  next_fault_check_.store(Clock::now() + kFaultCheckPeriod, std::memory_order_relaxed);
  return ticket;
}

void Timeline::hold(CUstream other, Ticket ticket) {
  if (has_reached(ticket)) return;
  if (has_memory_operations_) {
    check(api().cuStreamWaitValue32(other, word_->address, static_cast<uint32_t>(ticket),
                                    CU_STREAM_WAIT_VALUE_GEQ),
          "order two streams");
  } else {
    check(api().cuEventRecord(tail_.get(), stream_), "order two streams");
    check(api().cuStreamWaitEvent(other, tail_.get(), 0), "order two streams");
  }
}

bool Timeline::is_written(Ticket ticket) const {
  const uint32_t low = word_in(*word_).load(std::memory_order_acquire);
  const Ticket latest = latest_;
  const uint32_t outstanding = static_cast<uint32_t>(latest) - low;
  return ticket <= latest - outstanding;
}

void Timeline::watch_for_faults(Clock::time_point now) {
  if (now < next_fault_check_.load(std::memory_order_relaxed)) return;
  next_fault_check_.store(now + kFaultCheckPeriod, std::memory_order_relaxed);
  const Context::Scope scope(*context_);
  const CUresult result = api().cuStreamQuery(stream_);
  if (result != CUDA_SUCCESS && result != CUDA_ERROR_NOT_READY) fault_ = result;
}

bool Timeline::has_reached(Ticket ticket) {
  const bool is_reached = is_written(ticket);
  if (!is_reached) watch_for_faults(Clock::now());
  check(fault_, "finish its work");
  return is_reached;
}

void Timeline::wait(Ticket ticket) {
  if (has_reached(ticket)) return;
  const auto start = Clock::now();
  while (!has_reached(ticket)) pause_after(Clock::now() - start);
}

}  // namespace freshet::backend::cuda
