#include "plan/runs.h"

#include <algorithm>

#include "plan/ends.h"
#include "plan/total_sweeps.h"

namespace freshet::plan {
namespace {

constexpr uint64_t kMinTurnedInstances = 1 << 18;

// More would save little traffic, and be one more kernel to compile.
constexpr size_t kMaxMapRepeats = 16;
constexpr uint64_t kMinLineOverEnds = 4;

// The instances at the rim of a sweep's tiles run more than once.
bool can_be_repeated(const Draft& draft, const Call& call) {
  return !call.routine->reduces && std::ranges::none_of(draft.uses_of(call), &Use::is_in_place);
}

// Whether what it reads and writes by position can be taken as rows.
bool can_be_factored(const Draft& draft, const Call& call) {
  const Port* port = call.routine->ports.data();
  return !call.routine->reduces && std::ranges::all_of(draft.uses_of(call), [&](const Use& use) {
    return !port++->is_positional() || use.view == kNone;
  });
}

size_t first_stencil_edge(const Dependences& dependences, std::span<const uint32_t> calls) {
  const auto is_inside = [&](Edge edge) {
    return edge.distance == Distance::Near && std::ranges::binary_search(calls, edge.call);
  };
  const auto has_one = [&](uint32_t call) {
    return std::ranges::any_of(dependences.edges(call), is_inside);
  };
  return std::ranges::find_if(calls, has_one) - calls.begin();
}

}  // namespace

bool may_share_as_rows(const graph::Node& node) {
  const uint64_t count = node.space.count();
  return count == node.space.extents[0] &&
         (node.routine->has_loop ? count >= kMinSharingInstances
                                 : node.routine->may_turn && count >= kMinTurnedInstances);
}

const Run& Runs::choose(Draft& draft, const Dependences& dependences,
                        std::span<const uint32_t> cluster, Cut limit) {
  cluster = cluster.first(std::min(cluster.size(), 2 * kMaxSweptCalls));
  const Cut map_limit = limit.length > kMaxFusedCalls ? Cut{kMaxFusedCalls, limit.reason} : limit;
  run_.cut = next_cut(draft, cluster, map_limit, kMaxMapRepeats);
  if (sweep_into_totals(draft, cluster, forms_, costs_, run_)) return run_;
  const size_t pointwise = first_stencil_edge(dependences, cluster.first(run_.cut.length));
  if (pointwise < run_.cut.length) {
    find_sweep_forms(draft, cluster.first(std::min(limit.length, cluster.size())), limit.reason);
    const size_t most = run_.forms.size() > pointwise ? sweep_length() : 0;
    if (run_.forms.size() > std::max(most, pointwise)) limit.reason = Obstacle::SweepDepth;
    limit.length = std::max(most, pointwise);
    run_.cut = next_cut(draft, cluster, limit, most > pointwise ? kMaxSweptCalls : kMaxMapRepeats);
  }
  run_.is_sweep = run_.cut.length > pointwise;
  if (run_.is_sweep) {
    keep_first(run_.cut.length);
    return run_;
  }
  // With no map to ride along with, a small write is best left small.
  if (draft.calls[cluster[0]].lift == Call::Lift::Sparse) run_.cut = {1, Obstacle::Domain};
  find_map_forms(draft, cluster.first(run_.cut.length));
  return run_;
}

void Runs::keep_first(size_t count) {
  run_.forms.resize(count);
  run_.stages.resize(count);
  run_.needs_ends = std::ranges::any_of(run_.forms, &Form::needs_ends);
}

// As far as the calls can be stages of one sweep. A line is factored as the first call that needs
// it would have it.
void Runs::find_sweep_forms(Draft& draft, std::span<const uint32_t> calls, Obstacle& reason) {
  keep_first(0);
  Shape space = draft.calls[calls[0]].space;
  bool is_factored = false;
  for (const uint32_t number : calls) {
    const Call& call = draft.calls[number];
    if (!can_be_repeated(draft, call)) {
      reason = Obstacle::Unrepeatable;
      break;
    }
    const Form& form = run_.forms.emplace_back(forms_.stencil(draft, call));
    if (!std::exchange(is_factored, is_factored || form.space != call.space)) space = form.space;
  }
  bool joins_ends = false;
  for (Form& form : run_.forms) {
    const Call& call = draft.calls[calls[run_.stages.size()]];
    const uint64_t near = form.near;
    if (form.space != space) form = forms_.stencil_over(draft, call, space);
    joins_ends |= form.joins_ends;
    run_.needs_ends |= form.needs_ends;
    if (form.space != space || (near & ~form.near) != 0 || (joins_ends && run_.needs_ends) ||
        (is_factored && !can_be_factored(draft, call))) {
      reason = Obstacle::FarGather;
      break;
    }
    run_.stages.push_back(form.stage);
  }
  keep_first(run_.stages.size());
}

size_t Runs::sweep_length() {
  std::span<const Stage> stages = run_.stages;
  if (!run_.needs_ends) return costs_.sweep_length(stages, run_.space(), 0);
  while (kMinLineOverEnds * ends_of(stages, run_.space()).count() > run_.space().count()) {
    stages = stages.first(stages.size() - 1);
  }
  if (stages.empty()) return 0;
  // Ends grow with the depth, so those of half the stages stand for all depths.
  const Shape ends = ends_of(stages.first((stages.size() + 1) / 2), run_.space());
  return costs_.sweep_length(stages, run_.space(), costs_.of_map(stages.front(), ends));
}

// A line is factored if that lets the instances of some call share what they gather in a loop, or
// shows it to be a transpose.
void Runs::find_map_forms(Draft& draft, std::span<const uint32_t> calls) {
  const auto take = [&](const auto& form_of) {
    keep_first(0);
    for (const uint32_t number : calls) run_.forms.push_back(form_of(draft.calls[number]));
  };
  const auto as_written = [](const Call& call) { return Form{call.routine, call.space}; };
  take(as_written);
  const auto is_free = [&](uint32_t number) {
    return can_be_factored(draft, draft.calls[number]) &&
           !draft.calls[number].routine->has_own_memory;
  };
  for (const uint32_t number : calls) {
    const Call& call = draft.calls[number];
    if (!may_share_as_rows(call)) continue;
    if (!std::ranges::all_of(calls, is_free)) return;
    const Shape rows = forms_.map(draft, call).space;
    if (rows == call.space) continue;
    take([&](const Call& each) { return forms_.map_over(draft, each, rows); });
    if (std::ranges::count(run_.forms, rows, &Form::space) != std::ssize(calls)) take(as_written);
    return;
  }
}

}  // namespace freshet::plan
