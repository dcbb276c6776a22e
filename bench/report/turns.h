// Timing several programs on one workload by turns, so that whatever else the machine does
// meanwhile falls on all alike. Each lives in its own process, and sleeps when it is not its turn.
#pragma once

#include <vector>

#include "run.h"

namespace bench {

struct Times {
  double first_ms;   // of the very first run
  double median_ms;  // once warm
};

// One for each run. For one that fails or gives a wrong result, says so on standard error and gives
// nothing.
std::vector<std::optional<Times>> time_by_turns(const std::vector<Run>& runs,
                                                const std::string& scale);

}  // namespace bench
