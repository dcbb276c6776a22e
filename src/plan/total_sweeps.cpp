#include "plan/total_sweeps.h"

#include <algorithm>

#include "plan/totals.h"

namespace freshet::plan {
namespace {

constexpr uint32_t kMaxStencilsWithTotals = 8;

bool can_be_recomputed(const Draft& draft, const Call& call) {
  const Routine& routine = *call.routine;
  if (routine.has_own_memory) return false;
  if (routine.reduces) {
    const bool is_line = call.space.count() == call.space.extents[0];
    return is_total(draft, call) && (is_line || routine.code()->reduction->commutative);
  }
  return std::ranges::none_of(draft.uses_of(call), &Use::is_in_place);
}

bool is_stencil(const Stage& stage) { return stage.neighbours > 0; }
bool is_reduction(const Stage& stage) { return stage.reduced_bytes > 0; }

// Each stencil starts a map.
double seconds_as_maps(Costs& costs, std::span<const Stage> stages, const Shape& space) {
  double seconds = 0;
  while (!stages.empty()) {
    Stage map = stages.front();
    for (stages = stages.subspan(1); !stages.empty() && !is_stencil(stages.front());
         stages = stages.subspan(1)) {
      map.cost += stages.front().cost;
      map.double_cost += stages.front().double_cost;
      map.reduced_bytes += stages.front().reduced_bytes;
    }
    seconds += costs.of_map(map, space);
  }
  return seconds;
}

// The best without this pass: maps, or an ordinary sweep as far as the first total.
double seconds_apart(Costs& costs, std::span<const Stage> stages, const Shape& space) {
  const size_t before = std::ranges::find_if(stages, is_reduction) - stages.begin();
  const double as_maps = seconds_as_maps(costs, stages, space);
  if (before < 2 || std::ranges::none_of(stages.subspan(1, before - 1), is_stencil)) return as_maps;
  return std::min(as_maps, costs.of_sweep(stages.first(before), space) +
                               seconds_as_maps(costs, stages.subspan(before), space));
}

}  // namespace

bool sweep_into_totals(Draft& draft, std::span<const uint32_t> calls, Forms& forms, Costs& costs,
                       Run& run) {
  calls = calls.first(run.cut.length);
  const auto reduces = [&](uint32_t call) { return draft.calls[call].routine->reduces; };
  if (std::ranges::none_of(calls, reduces)) return false;
  const Shape space = draft.calls[calls[0]].space;
  run.forms.clear();
  run.stages.clear();
  uint32_t stencils = 0;
  for (const uint32_t number : calls) {
    const Call& call = draft.calls[number];
    if (!can_be_recomputed(draft, call)) break;
    const Form form = forms.stencil(draft, call);
    stencils += is_stencil(form.stage) ? 1 : 0;
    if (form.space != space || form.stage.has_loop || stencils > kMaxStencilsWithTotals) break;
    run.forms.push_back(form);
    run.stages.push_back(form.stage);
  }

  size_t best = 0;
  double best_share = 1;
  for (size_t length = 2; length <= run.stages.size(); length++) {
    const auto stages = std::span<const Stage>(run.stages).first(length);
    const bool can_end =
        length == calls.size() || is_reduction(stages.back()) || length == run.stages.size();
    if (!can_end || std::ranges::none_of(stages, is_reduction) ||
        std::ranges::none_of(stages, is_stencil)) {
      continue;
    }
    // What is left behind would have had a map's company, but now needs a launch.
    const auto rest = std::span<const Stage>(run.stages).subspan(length);
    const auto tail = rest.first(std::ranges::find_if(rest, is_stencil) - rest.begin());
    const double share =
        (costs.of_sweep(stages, space) + seconds_as_maps(costs, tail, space)) /
        seconds_apart(costs, std::span(run.stages).first(length + tail.size()), space);
    if (share >= best_share) continue;
    best_share = share;
    best = length;
  }
  if (best == 0) return false;
  if (best < run.cut.length) run.cut = {best, Obstacle::SweepDepth};
  run.forms.resize(best);
  run.stages.resize(best);
  run.is_sweep = true;
  run.needs_ends = false;
  return true;
}

void mark_inputs_in_place(Routine& sweep) {
  const ir::Kernel& code = *sweep.code();
  for (Port& port : sweep.ports) port.stays_in_place = port.role == ir::Role::Input;
  const ir::HaloAnalysis halos(code);
  for (const ir::HaloAnalysis::Node& node : halos.nodes()) {
    if (node.instr->op == ir::Op::Read && node.halo != ir::Halo{})
      sweep.ports[code.params[node.instr->slot].binding].stays_in_place = false;
  }
}

}  // namespace freshet::plan
