#include "backend/cuda/queue.h"

#include <cstring>
#include <utility>

namespace freshet::backend::cuda {
namespace {

class PinnedSlice final : public vendor::Slice {
 public:
  PinnedSlice(SharedContext context, uint64_t bytes, CUstream uploads, CUstream downloads)
      : context_(std::move(context)),
        memory_(make_buffer(context_, bytes, Place::Host)),
        done_(make_event(context_)),
        uploads_(uploads),
        downloads_(downloads) {}

  std::byte* bytes() override { return memory_->host; }

  void send(Address to, uint64_t offset, uint64_t count) override {
    start(uploads_, pointer_to(to), memory_->address + offset, count);
  }

  void fetch(Address from, uint64_t count) override {
    start(downloads_, memory_->address, pointer_to(from), count);
  }

  void wait() override {
    const Context::Scope scope(*context_);
    check(api().cuEventSynchronize(done_.get()), "finish a transfer");
  }

 private:
  void start(CUstream stream, CUdeviceptr to, CUdeviceptr from, uint64_t count) {
    const Context::Scope scope(*context_);
    check(api().cuMemcpyAsync(to, from, count, stream), "start a transfer");
    check(api().cuEventRecord(done_.get(), stream), "start a transfer");
  }

  SharedContext context_;
  std::unique_ptr<Buffer> memory_;
  Owned<CUevent> done_;
  CUstream uploads_;
  CUstream downloads_;
};

}  // namespace

Queue::Branch::Branch(const SharedContext& context)
    : stream(make_stream(context)), end(make_event(context)) {}

Queue::Queue(SharedContext context)
    : context_(std::move(context)),
      main_(make_stream(context_)),
      timeline_(context_, main_.get(), fault_),
      sides_{Branch(context_), Branch(context_), Branch(context_)},
      fork_(make_event(context_)),
      uploads_(context_),
      downloads_(make_stream(context_)),
      staging_([this](uint64_t bytes) {
        return std::make_unique<PinnedSlice>(context_, bytes, uploads_.stream.get(),
                                             downloads_.get());
      }) {}

// These streams use pinned memory that is about to be freed.
Queue::~Queue() {
  fault_.watch([&] {
    const Context::Scope scope(*context_);
    for (CUstream stream : {uploads_.stream.get(), downloads_.get(), main_.get()}) {
      api().cuStreamSynchronize(stream);
    }
  });
}

CUstream Queue::next_in_order() {
  fault_.check();
  join(uploads_);
  for (Branch& side : sides_) join(side);
  is_forked_ = false;
  has_unsubmitted_work_ = true;
  return main_.get();
}

CUstream Queue::next_launch(Order order, bool fills_device) {
  if (order == Order::After) {
    next_in_order();
    // Others can overlap this launch only if the fork precedes it. Forking is not free, so bet on
    // the program doing what it did last time.
    if (std::exchange(launches_beside_, 0) > 0) fork();
    return main_.get();
  }

  if (fills_device && is_forked_) return main_.get();
  if (!fills_device) launches_beside_++;
  if (!is_forked_) {
    next_in_order();
    if (!fills_device) fork();
    return main_.get();
  }

  const size_t turn = launches_beside_ % (sides_.size() + 1);
  if (turn == 0) return main_.get();
  Branch& side = sides_[turn - 1];
  if (!std::exchange(side.is_open, true)) {
    keep_order(api().cuStreamWaitEvent(side.stream.get(), fork_.get(), 0));
  }
  return side.stream.get();
}

// Work that has lost its place in the order could give any result.
void Queue::keep_order(CUresult result) {
  fault_.require([&] { check(result, "order its work"); });
}

void Queue::fork() {
  keep_order(api().cuEventRecord(fork_.get(), main_.get()));
  is_forked_ = true;
}

void Queue::join(Branch& branch) {
  if (!std::exchange(branch.is_open, false)) return;
  keep_order(api().cuEventRecord(branch.end.get(), branch.stream.get()));
  keep_order(api().cuStreamWaitEvent(main_.get(), branch.end.get(), 0));
}

void Queue::upload(Address to, const void* from, uint64_t bytes, Ticket idle) {
  if (to.buffer->host != nullptr) {
    wait(idle);
    std::memcpy(to.buffer->host + to.offset, from, bytes);
    return;
  }
  const Context::Scope scope(*context_);
  timeline_.hold(uploads_.stream.get(), idle);
  uploads_.is_open = true;
  is_forked_ = false;  // The next launch must join the upload, whatever its order.
  has_unsubmitted_work_ = true;
  staging_.upload(to, from, bytes);
}

void Queue::download(void* to, Address from, uint64_t bytes, Ticket ready) {
  // On the host, so that a download that is not ready does not hold up one that is.
  wait(ready);
  if (from.buffer->host != nullptr) {
    std::memcpy(to, from.buffer->host + from.offset, bytes);
  } else {
    staging_.download(to, from, bytes);
  }
}

Ticket Queue::submit() {
  if (!has_unsubmitted_work_) return timeline_.latest();
  fault_.watch([&] {
    const Context::Scope scope(*context_);
    next_in_order();
    has_unsubmitted_work_ = false;
    timeline_.mark();
  });
  return timeline_.latest();
}

}  // namespace freshet::backend::cuda
