#include "backend/opencl/queue.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "backend/clock.h"

namespace freshet::backend::opencl {
namespace {

// Past this many, submitting looks for old tickets to drop, in case nobody ever waits.
constexpr size_t kTicketsKept = 64;

void flush(cl_command_queue queue) { check(api().clFlush(queue), "start its work"); }

void wait_for(const Event& event) {
  cl_event handle = event.get();
  check(api().clWaitForEvents(1, &handle), "finish its work");
}

// Throws Error if the command has failed.
cl_int status_of(const Event& event) {
  const auto status =
      query<cl_int>(api().clGetEventInfo, event.get(), CL_EVENT_COMMAND_EXECUTION_STATUS);
  if (status < 0) check(status, "finish its work");
  return status;
}

bool is_complete(const Event& event) { return status_of(event) == CL_COMPLETE; }

}  // namespace

class Queue::MappedSlice final : public vendor::Slice {
 public:
  MappedSlice(Queue& queue, uint64_t bytes)
      : queue_(queue), memory_(queue.context_, bytes, Place::Host) {}

  std::byte* bytes() override { return memory_.host; }

  void send(Address to, uint64_t offset, uint64_t count) override {
    const std::lock_guard lock(queue_.mutex_);
    start(queue_.uploads_.get(), api().clEnqueueWriteBuffer, to, memory_.host + offset, count);
    queue_.unsubmitted_.push_back(last_);
    queue_.unsubmitted_upload_ = last_;
  }

  void fetch(Address from, uint64_t count) override {
    const std::lock_guard lock(queue_.mutex_);
    start(queue_.downloads_.get(), api().clEnqueueReadBuffer, from, memory_.host, count);
  }

  void wait() override {
    if (last_) queue_.fault_.require([&] { wait_for(last_); });
  }

 private:
  template <class Transfer>
  void start(cl_command_queue queue, Transfer transfer, Address device, std::byte* host,
             uint64_t count) {
    last_ = queue_.enqueue_in(queue, "start a transfer", {&device, 1}, transfer,
                              memory_of(device).handle(), CL_FALSE, device.offset, count, host);
    queue_.fault_.require([&] { flush(queue); });
  }

  Queue& queue_;
  Memory memory_;
  Event last_;
};

Queue::Queue(SharedContext context)
    : context_(std::move(context)),
      main_(context_->make_queue()),
      uploads_(context_->make_queue()),
      downloads_(context_->make_queue()),
      staging_([this](uint64_t bytes) { return std::make_unique<MappedSlice>(*this, bytes); }) {}

// Transfers use host memory that is about to be freed.
Queue::~Queue() {
  for (const auto* queue : {&main_, &uploads_, &downloads_}) api().clFinish(queue->get());
}

void Queue::Timed::add(const Event& command) {
  last = command;
  if (first) return;
  first = command;
  queued = now();
}

// Only a queue that was made for it can time its commands, and each of them then costs more.
void Queue::time(Timed* timed) {
  const std::lock_guard lock(mutex_);
  if (!untimed_) {
    check(api().clFinish(main_.get()), "finish its work");
    untimed_ = std::exchange(main_, context_->make_queue(CL_QUEUE_PROFILING_ENABLE));
  }
  timed_ = timed;
}

void Queue::gather_waits(cl_command_queue queue, std::span<const Address> buffers) {
  waits_.clear();
  for (const Address& address : buffers) {
    if (address.buffer == nullptr) continue;
    const Use& use = memory_of(address).last_use;
    if (!use.event || use.queue == queue || std::ranges::count(waits_, use.event.get()) > 0)
      continue;
    // An event of another queue may never complete unless that queue is flushed.
    flush(use.queue);
    waits_.push_back(use.event.get());
  }
}

Event Queue::record_use(cl_command_queue queue, std::span<const Address> buffers, cl_event event) {
  Event shared(event, api().clReleaseEvent);
  for (const Address& address : buffers) {
    if (address.buffer != nullptr) memory_of(address).last_use = {queue, shared};
  }
  return shared;
}

void Queue::upload(Address to, const void* from, uint64_t bytes, Ticket idle) {
  if (std::byte* host = host_pointer(to)) {
    wait(idle);
    std::memcpy(host, from, bytes);
  } else {
    staging_.upload(to, from, bytes);
  }
}

void Queue::download(void* to, Address from, uint64_t bytes, Ticket ready) {
  // On the host, so that a download that is not ready does not hold up one that is.
  wait(ready);
  if (const std::byte* host = host_pointer(from)) {
    std::memcpy(to, host, bytes);
  } else {
    staging_.download(to, from, bytes);
  }
}

Ticket Queue::submit() {
  const std::lock_guard lock(mutex_);
  if (unsubmitted_.empty()) return reached_ + tickets_.size();
  tickets_.push_back(std::exchange(unsubmitted_, {}));
  fault_.watch([&] {
    if (const Event upload = std::exchange(unsubmitted_upload_, nullptr)) {
      cl_event uploaded = upload.get();
      cl_event marker = nullptr;
      check(api().clEnqueueMarkerWithWaitList(main_.get(), 1, &uploaded, &marker),
            "order its work");
      tickets_.back().emplace_back(marker, api().clReleaseEvent);
    }
    // Or polling might never see the work begin.
    flush(main_.get());
    while (tickets_.size() > kTicketsKept && is_complete(tickets_.front().back())) {
      retire(reached_ + 1);
    }
  });
  return reached_ + tickets_.size();
}

Event Queue::event_of(Ticket ticket) {
  if (ticket <= reached_) return nullptr;
  const std::lock_guard lock(mutex_);
  return ticket <= reached_ ? nullptr : tickets_.at(ticket - reached_ - 1).back();
}

void Queue::retire(Ticket ticket) {
  for (; reached_ < ticket; reached_++) {
    for (const Event& command : tickets_.front()) status_of(command);
    tickets_.pop_front();
  }
}

bool Queue::has_reached(Ticket ticket) {
  fault_.check();
  const Event event = event_of(ticket);
  if (!event) return true;
  fault_.require([&] {
    if (!is_complete(event)) return;
    const std::lock_guard lock(mutex_);
    retire(ticket);
  });
  return ticket <= reached_;
}

void Queue::wait(Ticket ticket) {
  fault_.check();
  const Event event = event_of(ticket);
  if (!event) return;
  fault_.require([&] {
    wait_for(event);
    const std::lock_guard lock(mutex_);
    retire(ticket);
  });
}

}  // namespace freshet::backend::opencl
