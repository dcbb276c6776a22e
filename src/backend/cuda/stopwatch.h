// Times work by events in the main stream.
#pragma once

#include "backend/cuda/queue.h"

namespace freshet::backend::cuda {

class Stopwatches {
 public:
  Stopwatches(SharedContext context, Queue& queue) : context_(std::move(context)), queue_(queue) {}

  std::unique_ptr<Stopwatch> start();
  // Where the one that is running keeps its largest kernel; null if none is.
  Occupation* running() const { return running_; }

 private:
  class Watch;

  Owned<CUevent> make_timed_event() const;

  SharedContext context_;
  Queue& queue_;
  Occupation* running_ = nullptr;
  // A moment that is known by both clocks.
  Owned<CUevent> origin_;
  int64_t origin_on_host_ = 0;
};

}  // namespace freshet::backend::cuda
