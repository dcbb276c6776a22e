#include "plan/cut.h"

#include <algorithm>
#include <bit>

namespace freshet::plan {
namespace {

constexpr size_t kMaxPeriod = kMaxFusedCalls;
constexpr size_t kMaxExactRepeats = 6;

struct Repetition {
  size_t period = 1;
  size_t count = 1;
};

// The repetition of routines that covers most of the start of these calls.
Repetition leading_repetition(const Draft& draft, std::span<const uint32_t> calls) {
  const size_t horizon = std::min(calls.size(), 2 * kMaxPeriod);
  const auto routine = [&](size_t i) { return draft.calls[calls[i]].routine; };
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

// Along an axis that its space has.
bool shares_gathers(const Call& call) {
  const ir::Axes axes = call.routine->sharing_axes;
  const bool is_plane = call.space.extents[1] > 1;
  return ((axes & 1) != 0 || (is_plane && axes != 0)) && call.space.count() >= kMinSharingInstances;
}

// A large call that gathers in a loop, like a matrix product, gains far more from giving each
// thread several outputs than from one pass saved. A reduction, a scatter or an array would prevent
// that.
size_t first_spoiler(const Draft& draft, std::span<const uint32_t> calls) {
  bool shares_operands = false;
  bool prevents_sharing = false;
  for (size_t i = 0; i < std::min(calls.size(), kMaxFusedCalls); i++) {
    const Call& call = draft.calls[calls[i]];
    const bool prevents = call.routine->reduces || call.routine->has_own_memory;
    prevents_sharing |= prevents;
    shares_operands |= shares_gathers(call);
    if (shares_operands && prevents_sharing) return i;
  }
  return SIZE_MAX;
}

}  // namespace

Cut next_cut(const Draft& draft, std::span<const uint32_t> calls, Cut limit, size_t max_repeats) {
  if (const size_t spoiler = first_spoiler(draft, calls); spoiler <= limit.length) {
    limit = {spoiler, Obstacle::Sharing};
  }
  bool ends_in_reduction = false;
  for (size_t i = 0; i < std::min(limit.length, calls.size()); i++) {
    if (!draft.calls[calls[i]].routine->reduces) continue;
    limit = {i + 1, Obstacle::AfterReduction};
    ends_in_reduction = true;
  }
  size_t taken = 0;
  while (taken < std::min(limit.length, calls.size())) {
    const auto [period, count] = leading_repetition(draft, calls.subspan(taken));
    const size_t most = std::min((limit.length - taken) / period, max_repeats);
    if (most == 0) return taken == 0 || ends_in_reduction ? limit : Cut{taken, limit.reason};
    const size_t some = count <= kMaxExactRepeats ? count : std::bit_floor(count);
    const size_t repeats = count >= most ? most : some;
    taken += repeats * period;
    if (repeats < count) break;
  }
  return {taken, taken == limit.length ? limit.reason : Obstacle::Period};
}

}  // namespace freshet::plan
