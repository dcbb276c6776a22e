#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>

#include "freshet/stats.h"

namespace freshet::runtime {

namespace profile {
class Profiler;
}

// What calls have moved between ranks because they took the general way, by kernel and reason.
struct DetourTotal {
  uint64_t exchanges = 0;
  uint64_t bytes_sent = 0;
  uint64_t bytes_received = 0;

  void add(uint64_t sent, uint64_t received) {
    exchanges++;
    bytes_sent += sent;
    bytes_received += received;
  }
};
using Detours = std::map<std::pair<std::string, std::string_view>, DetourTotal>;

// One device's accounts.
struct Ledger {
  Stats stats = {};
  uint64_t live_bytes = 0;                // what its streams would take if all were stored
  uint64_t stored_bytes = 0;              // what its values do take, named by a stream or not
  profile::Profiler* profiler = nullptr;  // if it is being profiled
  uint32_t ranks = 1;                     // over which its streams are split
  Detours detours;

  // About what this rank's share of the streams would take.
  uint64_t own_bytes() const {
    return ranks == 1 ? live_bytes : std::max(live_bytes / ranks, stored_bytes);
  }
};

}  // namespace freshet::runtime
