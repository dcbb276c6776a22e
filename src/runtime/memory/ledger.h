#pragma once

#include <cstdint>

#include "freshet/stats.h"

namespace freshet::runtime {

namespace profile {
class Profiler;
}

// One device's accounts.
struct Ledger {
  Stats stats = {};
  uint64_t live_bytes = 0;                // what its streams would take if all were stored
  uint64_t stored_bytes = 0;              // what its values do take, named by a stream or not
  profile::Profiler* profiler = nullptr;  // if it is being profiled
};

}  // namespace freshet::runtime
