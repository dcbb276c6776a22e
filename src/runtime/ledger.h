#pragma once

#include <cstdint>

#include "freshet/stats.h"

namespace freshet::runtime {

// One device's accounts.
struct Ledger {
  Stats stats = {};
  uint64_t live_bytes = 0;    // what its streams would take if all were stored
  uint64_t stored_bytes = 0;  // what its values do take, named by a stream or not
};

}  // namespace freshet::runtime
