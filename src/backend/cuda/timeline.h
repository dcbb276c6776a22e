// How far a stream has got.
//
// The stream itself writes each ticket into host memory, so the host learns of progress by reading
// a word rather than by calling the driver.
#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <memory>

#include "backend/cuda/api.h"
#include "backend/vendor/fault.h"

namespace freshet::backend::cuda {

class Timeline {
 public:
  Timeline(SharedContext context, CUstream stream, vendor::Fault& fault);

  Ticket latest() const { return latest_; }

  // These need the context to be current.
  void mark();
  // Makes another stream wait for the ticket.
  void hold(CUstream other, Ticket ticket);

  // Both are thread-safe, and throw Error if the device has faulted.
  bool has_reached(Ticket ticket);
  void wait(Ticket ticket);

 private:
  using Clock = std::chrono::steady_clock;

  // A ticket as an event, which is the only order between streams that CUDA's scheduler sees.
  struct Milestone {
    Ticket ticket = 0;
    Owned<CUevent> event;
  };

  CUevent event_after(Ticket ticket);
  bool is_written(Ticket ticket);
  void watch_for_faults(Clock::time_point now);

  SharedContext context_;
  CUstream stream_;
  vendor::Fault& fault_;
  std::unique_ptr<Buffer> word_;  // the low half of the last ticket reached
  Owned<CUevent> tail_;
  std::array<Milestone, 16> milestones_;  // by ticket, modulo their number
  Ticket last_with_milestone_ = 0;
  bool has_memory_operations_;  // some virtual GPUs lack them
  std::atomic<Ticket> latest_ = 0;
  std::atomic<Ticket> reached_ = 0;  // at least
  std::atomic<Clock::time_point> next_fault_check_;
};

}  // namespace freshet::backend::cuda
