// Times work by the events of its first and last commands.
#pragma once

#include "backend/opencl/queue.h"

namespace freshet::backend::opencl {

std::unique_ptr<Stopwatch> start_stopwatch(Queue& queue);

}  // namespace freshet::backend::opencl
