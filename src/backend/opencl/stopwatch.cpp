#include "backend/opencl/stopwatch.h"

namespace freshet::backend::opencl {
namespace {

int64_t time_of(const Event& event, cl_profiling_info moment) {
  return static_cast<int64_t>(query<cl_ulong>(api().clGetEventProfilingInfo, event.get(), moment));
}

class EventStopwatch final : public Stopwatch {
 public:
  explicit EventStopwatch(Queue& queue) : queue_(queue) { queue_.time(&commands_); }

  void stop() override { queue_.time(nullptr); }

  Reading read() override {
    if (!commands_.first) return {};
    const int64_t start = time_of(commands_.first, CL_PROFILING_COMMAND_START);
    return {commands_.queued + start - time_of(commands_.first, CL_PROFILING_COMMAND_QUEUED),
            time_of(commands_.last, CL_PROFILING_COMMAND_END) - start, commands_.largest};
  }

 private:
  Queue& queue_;
  Queue::Timed commands_;
};

}  // namespace

std::unique_ptr<Stopwatch> start_stopwatch(Queue& queue) {
  return std::make_unique<EventStopwatch>(queue);
}

}  // namespace freshet::backend::opencl
