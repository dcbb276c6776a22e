#include "plan/cut.h"

#include <algorithm>
#include <bit>

namespace freshet::plan {
namespace {

constexpr size_t kMaxPeriod = kMaxMergedCalls;
constexpr size_t kMaxExactRepeats = 6;
constexpr size_t kMaxRepeats = 16;

struct Repetition {
  size_t period = 1;
  size_t count = 1;
};

// The repetition of routines that covers most of the start of these calls.
Repetition leading_repetition(const Window& window, std::span<const uint32_t> calls) {
  const size_t horizon = std::min(calls.size(), 2 * kMaxPeriod);
  const auto routine = [&](size_t i) { return window.calls[calls[i]].routine; };
  Repetition best;
  size_t best_length = 0;
  for (size_t period = 1; 2 * period <= horizon && best_length < horizon; period++) {
    size_t length = period;
    while (length < horizon && routine(length) == routine(length - period)) length++;
    if (length >= 2 * period && length > best_length) {
      best = {period, length / period};
      best_length = length;
    }
  }
  return best;
}

}  // namespace

size_t next_cut(const Window& window, std::span<const uint32_t> calls, size_t limit) {
  limit = std::min(limit, calls.size());
  for (size_t i = 0; i < limit; i++) {
    if (window.calls[calls[i]].routine->reduces) limit = i + 1;
  }
  const bool ends_in_reduction = window.calls[calls[limit - 1]].routine->reduces;
  size_t taken = 0;
  while (taken < limit) {
    const auto [period, count] = leading_repetition(window, calls.subspan(taken));
    const size_t room = (limit - taken) / period;
    if (room == 0) return taken == 0 || ends_in_reduction ? limit : taken;
    const size_t most = std::min(room, kMaxRepeats);
    const size_t repeats = count >= most               ? most
                           : count <= kMaxExactRepeats ? count
                                                       : std::bit_floor(count);
    taken += repeats * period;
    if (repeats < count) break;
  }
  return taken;
}

}  // namespace freshet::plan
