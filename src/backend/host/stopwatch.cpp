#include "backend/host/stopwatch.h"

#include "backend/clock.h"

namespace freshet::backend::host {
namespace {

class HostStopwatch final : public Stopwatch {
 public:
  explicit HostStopwatch(Queue& queue)
      : queue_(queue), before_(queue.end()), reading_{.start = now()} {}

  void stop() override {
    if (queue_.end() == before_) {
      reading_.nanoseconds = now() - reading_.start;
    } else {
      queue_.push([this] { reading_ = queue_.previous_task(); });
    }
  }

  Reading read() override { return reading_; }

 private:
  Queue& queue_;
  Ticket before_;
  Reading reading_;
};

}  // namespace

std::unique_ptr<Stopwatch> start_stopwatch(Queue& queue) {
  return std::make_unique<HostStopwatch>(queue);
}

}  // namespace freshet::backend::host
