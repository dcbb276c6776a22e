#include "backend/cuda/stopwatch.h"

#include "backend/clock.h"

namespace freshet::backend::cuda {
namespace {

constexpr std::string_view kTiming = "time its work";
// The driver gives a distance as a float, so a far origin would blur the start of short work.
constexpr int64_t kOriginLifetimeNanoseconds = 1'000'000'000;

int64_t nanoseconds_between(const Owned<CUevent>& from, const Owned<CUevent>& to) {
  float milliseconds = 0;
  check(api().elapsed_time(&milliseconds, from.get(), to.get()), kTiming);
  return static_cast<int64_t>(1e6 * milliseconds);
}

}  // namespace

class Stopwatches::Watch final : public Stopwatch {
 public:
  explicit Watch(Stopwatches& owner)
      : owner_(owner),
        origin_(owner.origin_),
        start_(owner.make_timed_event()),
        end_(owner.make_timed_event()) {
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
    return {origin_->on_host + nanoseconds_between(origin_->event, start_),
            nanoseconds_between(start_, end_), largest_};
  }

 private:
  void record(const Owned<CUevent>& event) {
    const Context::Scope scope(*owner_.context_);
    check(api().cuEventRecord(event.get(), owner_.queue_.next_in_order()), kTiming);
  }

  Stopwatches& owner_;
  std::shared_ptr<const Origin> origin_;
  Owned<CUevent> start_;
  Owned<CUevent> end_;
  Occupation largest_;
};

std::unique_ptr<Stopwatch> Stopwatches::start() {
  if (!origin_ || now() - origin_->on_host > kOriginLifetimeNanoseconds) origin_ = make_origin();
  return std::make_unique<Watch>(*this);
}

std::shared_ptr<const Stopwatches::Origin> Stopwatches::make_origin() {
  if (!idle_) idle_ = make_stream(context_);
  const Context::Scope scope(*context_);
  Owned<CUevent> event = make_timed_event();
  check(api().cuEventRecord(event.get(), idle_.get()), kTiming);
  check(api().cuEventSynchronize(event.get()), kTiming);
  return std::make_shared<const Origin>(Origin{std::move(event), now()});
}

Owned<CUevent> Stopwatches::make_timed_event() const {
  const Context::Scope scope(*context_);
  CUevent event = nullptr;
  check(api().cuEventCreate(&event, CU_EVENT_DEFAULT), kTiming);
  return {event, {context_, api().cuEventDestroy}};
}

}  // namespace freshet::backend::cuda
