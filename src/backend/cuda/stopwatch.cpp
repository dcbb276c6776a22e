#include "backend/cuda/stopwatch.h"

#include "backend/clock.h"

namespace freshet::backend::cuda {
namespace {

constexpr std::string_view kTiming = "time its work";

int64_t nanoseconds_between(const Owned<CUevent>& from, const Owned<CUevent>& to) {
  float milliseconds = 0;
  check(api().cuEventElapsedTime(&milliseconds, from.get(), to.get()), kTiming);
  return static_cast<int64_t>(1e6 * milliseconds);
}

}  // namespace

class Stopwatches::Watch final : public Stopwatch {
 public:
  explicit Watch(Stopwatches& owner)
      : owner_(owner), start_(owner.make_timed_event()), end_(owner.make_timed_event()) {
    record(start_);
    owner_.running_ = &largest_;
  }

  void stop() override {
    owner_.running_ = nullptr;
    record(end_);
  }

  Reading read() override {
    const Context::Scope scope(*owner_.context_);
    check(api().cuEventSynchronize(end_.get()), kTiming);
    return {owner_.origin_on_host_ + nanoseconds_between(owner_.origin_, start_),
            nanoseconds_between(start_, end_), largest_};
  }

 private:
  void record(const Owned<CUevent>& event) {
    const Context::Scope scope(*owner_.context_);
    check(api().cuEventRecord(event.get(), owner_.queue_.next_in_order()), kTiming);
  }

  Stopwatches& owner_;
  Owned<CUevent> start_;
  Owned<CUevent> end_;
  Occupation largest_;
};

std::unique_ptr<Stopwatch> Stopwatches::start() {
  if (!origin_) {
    const Context::Scope scope(*context_);
    origin_ = make_timed_event();
    check(api().cuEventRecord(origin_.get(), queue_.next_in_order()), kTiming);
    check(api().cuEventSynchronize(origin_.get()), kTiming);
    origin_on_host_ = now();
  }
  return std::make_unique<Watch>(*this);
}

Owned<CUevent> Stopwatches::make_timed_event() const {
  const Context::Scope scope(*context_);
  CUevent event = nullptr;
  check(api().cuEventCreate(&event, CU_EVENT_DEFAULT), kTiming);
  return {event, {context_, api().cuEventDestroy}};
}

}  // namespace freshet::backend::cuda
