#include "plan/cut.h"

#include <algorithm>
#include <bit>

#include "ir/analysis/tallies.h"
#include "ir/passes/hoist.h"
#include "plan/totals.h"

namespace freshet::plan {
namespace {

constexpr uint64_t kLeastWalkedElements = 4;  // for each instance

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

// Its loops go through so much memory that storing their results is a trifle.
bool walks_far(const Draft& draft, const Call& call) {
  return call.routine->has_loop && !call.routine->has_own_memory && !is_batchable(call) &&
         std::ranges::any_of(draft.uses_of(call), [&](const Use& use) {
           const uint64_t elements = draft.graph().view_of(call, use).box.shape.count();
           return use.reads != kNone && elements / kLeastWalkedElements >= call.space.count();
         });
}

bool has_tallies(const Call& call) {
  return call.routine->has_own_memory && !is_batchable(call) &&
         !ir::find_tallies(*call.routine->code()).empty();
}

// A large call that gathers in a loop, like a matrix product, gains far more from giving each
// thread several outputs than from one pass saved. A reduction, a scatter or an array would prevent
// that. But a line of instances that hold rows gets the same beside tallies, and a reduction would
// cost tallies their private copies. A reduction would also keep loops from loading together.
size_t first_spoiler(const Draft& draft, std::span<const uint32_t> calls) {
  bool shares_operands = false;
  bool shares_by_blocks = false;
  bool prevents_sharing = false;
  bool reduces = false;
  bool tallies = false;
  bool walks = false;
  for (size_t i = 0; i < std::min(calls.size(), kMaxFusedCalls); i++) {
    const Call& call = draft.calls[calls[i]];
    const bool is_tallying = has_tallies(call);
    tallies |= is_tallying;
    reduces |= call.routine->reduces;
    prevents_sharing |= reduces || (call.routine->has_own_memory && !is_tallying);
    if (walks && call.routine->reduces) return i;
    walks |= walks_far(draft, call);
    if (shares_gathers(call)) {
      shares_operands = true;
      shares_by_blocks |=
          call.space.count() != call.space.extents[0] || !ir::holds_rows(*call.routine->code());
    }
    if ((shares_operands && prevents_sharing) || (tallies && (shares_by_blocks || reduces)))
      return i;
  }
  return SIZE_MAX;
}

}  // namespace

Cut next_cut(const Draft& draft, std::span<const uint32_t> calls, Cut limit, size_t max_repeats) {
  if (const size_t spoiler = first_spoiler(draft, calls); spoiler <= limit.length) {
    limit = {spoiler, Obstacle::Sharing};
  }
  const std::span<const uint32_t> fitting = calls.first(std::min(limit.length, calls.size()));
  const size_t joined = length_with_reductions(draft, fitting);
  const bool ends_in_reduction = draft.calls[calls[joined - 1]].routine->reduces;
  if (ends_in_reduction || joined < fitting.size()) limit = {joined, Obstacle::AfterReduction};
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
