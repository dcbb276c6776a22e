#include "backend/gpu/schedule/sweep/demand.h"

#include <algorithm>

#include "backend/gpu/schedule/sweep/schedule.h"

namespace freshet::backend::gpu::schedule::sweep {
namespace {

using ir::Op;
using ir::Value;

uint32_t words_in(uint32_t bytes) { return divide_up(bytes, sizeof(uint32_t)); }
uint32_t words_of(Value value) { return words_in(size_of(value.type)); }

bool stops(const ir::Offset& offset) {
  for (uint32_t axis = 0; axis < ir::kMaxStencilRank; axis++) {
    if (offset.steps[axis] != 0 && !offset.wraps[axis]) return true;
  }
  return false;
}

// How one value is used.
struct Use {
  ir::Halo seen;       // by its own Neighbours
  uint32_t looks = 0;  // where one that stops at an edge counts twice
  bool is_seen_diagonally = false;
  uint32_t age = 0;
};

std::vector<Use> uses_of(const ir::Kernel& kernel, const Schedule& schedule, uint32_t stream_axis) {
  std::vector<Use> uses(kernel.value_count);
  for (const Entry& entry : schedule.entries()) {
    const bool looks = entry.instr->op == Op::Neighbour;
    const ir::Offset offset = looks ? ir::Offset::of(*entry.instr) : ir::Offset{};
    for (Value input : entry.inputs) {
      Use& use = uses[input.id];
      const uint32_t lead = schedule.origin(input).halo.after[stream_axis];
      use.age = std::max(use.age, lead - entry.halo.after[stream_axis] - offset.steps[stream_axis]);
      if (looks) use.looks += stops(offset) ? 2 : 1;
      use.is_seen_diagonally |= offset.is_diagonal();
      use.seen.include(ir::Halo::of(offset));
    }
  }
  return uses;
}

}  // namespace

void Demand::add(const plan::Stage& stage, uint32_t rank) {
  const uint32_t seen_words = words_in(stage.stencil_bytes);
  // Bytes and shorts take a word each.
  const uint32_t per_word = std::clamp<uint32_t>(stage.stencil_bytes, 1, sizeof(uint32_t));
  halo = halo + stage.halo;
  for (uint32_t axis = 0; axis < ir::kMaxStencilRank; axis++) {
    passed_words[axis] += divide_up(stage.halo_bytes.span(axis), per_word);
  }
  const uint32_t rows = stage.halo.span(rank - 1);
  // All fields wait for the one that is needed furthest ahead.
  held_words += (seen_words + words_in(stage.private_bytes)) * stage.halo.after[rank - 1] +
                divide_up(stage.halo_bytes.before[rank - 1], per_word);
  if (layouts.empty()) layouts.push_back(ir::Layout::of(ir::Type::U8));
  layouts[0].size = std::max(layouts[0].size, stage.widest_element);
  if (stage.looks_diagonally) ghost_words += seen_words * rows * stage.halo.span(0);
  window_rows = std::max(window_rows, rows);
  steps += stage.neighbours > 0 ? 1 : 0;
  stops_at_edges = true;
  cost += stage.cost - stage.test_cost;  // which the steps share
  double_cost += stage.double_cost;
  live_words = std::max(live_words, seen_words + words_in(stage.private_bytes));
  // Whatever a stage reads may be state, which the sweep has to write back.
  read_bytes = std::max(read_bytes, stage.stencil_bytes + stage.private_bytes);
  written_bytes = std::max(read_bytes, stage.written_bytes);
}

Demand demand_of(const ir::Kernel& kernel, uint32_t rank) {
  const Schedule schedule(kernel, rank - 1);
  const std::vector<Use> uses = uses_of(kernel, schedule, rank - 1);
  Demand demand{.halo = schedule.halos().halo(), .steps = schedule.halos().depth()};
  ir::walk(kernel, [&](const ir::Instr& instr) {
    if (instr.op == Op::Read) {
      demand.read_bytes += size_of(instr.result().type);
      demand.live_words += words_of(instr.result());
    } else if (instr.op == Op::Write) {
      demand.written_bytes += size_of(instr.args[0].type);
    } else if (instr.op == Op::Neighbour) {
      demand.stops_at_edges |= stops(ir::Offset::of(instr));
    } else {
      demand.cost += info(instr.op).cost;
      if (!instr.args.empty() && instr.args[0].type == ir::Type::F64)
        demand.double_cost += info(instr.op).cost;
    }
  });
  for (const ir::Param& param : kernel.params) {
    if (param.role == ir::Role::Input || param.role == ir::Role::Output)
      demand.layouts.push_back(param.layout);
  }
  const bool tests_rows = std::ranges::any_of(schedule.entries(), &Entry::is_row_test);
  for (const Entry& entry : schedule.entries()) {
    // That costs what a clamp does.
    if (entry.instr->op == Op::Select && schedule.origin(entry.instr->args[0]).wall) {
      demand.stops_at_edges = true;
      demand.cost -= info(Op::Select).cost;
    } else if (tests_rows && entry.instr->op == Op::Select &&
               schedule.origin(entry.instr->args[0]).keeping == Keeping::Recomputed) {
      demand.choices++;
    }
    if (tests_rows && entry.keeping != Keeping::Held && entry.instr->results.size() == 1 &&
        entry.instr->result().type == ir::Type::Bool) {
      demand.test_cost += info(entry.instr->op).cost;
    }
    for (Value value : entry.instr->results) {
      const Use& use = uses[value.id];
      for (uint32_t axis = 0; axis < ir::kMaxStencilRank; axis++) {
        demand.passed_words[axis] += words_of(value) * use.seen.span(axis);
      }
      if (use.is_seen_diagonally && use.looks > 1) {
        demand.ghost_words += words_of(value) * use.seen.span(0) * use.seen.span(rank - 1);
      }
      if (entry.keeping != Keeping::Held) continue;
      demand.held_words += words_of(value) * use.age;
      demand.window_rows = std::max(demand.window_rows, use.age);
    }
  }
  return demand;
}

}  // namespace freshet::backend::gpu::schedule::sweep
