// One ordered queue, built from three of OpenCL's so that transfers overlap kernels.
//
// OpenCL leaves it undefined to change a buffer in one queue while another uses it, even if they
// touch different bytes. So each buffer remembers its last command, and a command in another queue
// waits for that one. Transfers overlap only the work on other buffers.
#pragma once

#include <atomic>
#include <deque>
#include <mutex>
#include <span>
#include <vector>

#include "backend/gpu/driver.h"
#include "backend/opencl/memory.h"
#include "backend/vendor/fault.h"
#include "backend/vendor/staging.h"

namespace freshet::backend::opencl {

// Thread-safe.
class Queue final : public gpu::Queue {
 public:
  explicit Queue(SharedContext context);
  Queue(const Queue&) = delete;
  Queue& operator=(const Queue&) = delete;
  ~Queue() override;

  // Queues a command that uses these buffers. It is a clEnqueue... function and its arguments,
  // without the queue and the events.
  template <class... Command>
  void enqueue(std::string_view action, std::span<const Address> buffers, Command... command) {
    const std::lock_guard lock(mutex_);
    unsubmitted_.push_back(enqueue_in(main_.get(), action, buffers, command...));
    if (timed_ != nullptr) timed_->add(unsubmitted_.back());
  }

  struct Timed {
    Event first;
    Event last;
    int64_t queued = 0;  // when the first was, by the host's clock
    Occupation largest;

    void add(const Event& command);
  };

  // Notes there the commands that are queued from now on, and has them timed. Null ends that.
  void time(Timed* timed);
  Timed* timed() const { return timed_; }

  void upload(Address to, const void* from, uint64_t bytes, Ticket idle) override;
  void download(void* to, Address from, uint64_t bytes, Ticket ready) override;

  Ticket submit() override;
  bool has_reached(Ticket ticket) override;
  void wait(Ticket ticket) override;

  void throw_if_faulted() const { fault_.check(); }

 private:
  class MappedSlice;

  // These need the lock.
  template <class Enqueue, class... Arguments>
  Event enqueue_in(cl_command_queue queue, std::string_view action,
                   std::span<const Address> buffers, Enqueue function, Arguments... arguments) {
    fault_.check();
    gather_waits(queue, buffers);
    cl_event event = nullptr;
    check(function(queue, arguments..., waits_.size(), waits_.empty() ? nullptr : waits_.data(),
                   &event),
          action);
    return record_use(queue, buffers, event);
  }
  void gather_waits(cl_command_queue queue, std::span<const Address> buffers);
  static Event record_use(cl_command_queue queue, std::span<const Address> buffers, cl_event event);

  // Null if the ticket is known to be reached.
  Event event_of(Ticket ticket);
  void retire(Ticket ticket);  // needs the lock

  SharedContext context_;
  Owned<cl_command_queue> main_;
  Owned<cl_command_queue> uploads_;
  Owned<cl_command_queue> downloads_;
  // What was the main queue until something was timed. Buffers may still name it.
  Owned<cl_command_queue> untimed_{nullptr, nullptr};
  Timed* timed_ = nullptr;

  std::mutex mutex_;
  std::vector<cl_event> waits_;
  // A command may fail and those after it still complete, so every one is kept and looked at.
  std::vector<Event> unsubmitted_;  // the commands and uploads that have no ticket yet
  Event unsubmitted_upload_;        // the last of those uploads
  std::atomic<Ticket> reached_ = 0;
  std::deque<std::vector<Event>> tickets_;  // those after `reached_`; the last event ends each
  vendor::Fault fault_;

  vendor::Staging staging_;
};

}  // namespace freshet::backend::opencl
