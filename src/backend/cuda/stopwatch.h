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

  // A moment that is known by both clocks.
  struct Origin {
    Owned<CUevent> event;
    int64_t on_host = 0;
  };

  std::shared_ptr<const Origin> make_origin();
  Owned<CUevent> make_timed_event() const;

  SharedContext context_;
  Queue& queue_;
  Occupation* running_ = nullptr;
  Owned<CUstream> idle_;  // so that making an origin waits for no work
  std::shared_ptr<const Origin> origin_;
};

}  // namespace freshet::backend::cuda
