#pragma once

#include "backend/host/queue.h"

namespace freshet::backend::host {

// Times one piece of work, whether that is done at once or queued as one task.
std::unique_ptr<Stopwatch> start_stopwatch(Queue& queue);

}  // namespace freshet::backend::host
