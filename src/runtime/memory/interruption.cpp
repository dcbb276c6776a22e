#include "runtime/memory/interruption.h"

#include <algorithm>
#include <chrono>
#include <thread>

namespace freshet::runtime {

// A device's own wait cannot be left, so this polls. Each nap is a small part of the time so far.
void wait_or_be_interrupted(backend::Device& device, backend::Ticket ticket) {
  using namespace std::chrono_literals;
  using Clock = std::chrono::steady_clock;
  if (check_for_interruption != nullptr) {
    const Clock::time_point start = Clock::now();
    Clock::duration next_check = 10ms;
    const bool has_own_processor = device.traits().host_memory != backend::HostMemory::Unified;
    while (!device.has_reached(ticket)) {
      const Clock::duration waited = Clock::now() - start;
      if (waited >= next_check) {
        check_for_interruption();
        next_check = waited + 10ms;
      }
      if (waited < (has_own_processor ? 5000us : 200us)) {
        std::this_thread::yield();
      } else {
        std::this_thread::sleep_for(std::min<Clock::duration>(waited / 64, 5ms));
      }
    }
  }
  device.wait(ticket);
}

}  // namespace freshet::runtime
