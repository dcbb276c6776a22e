#include "backend/gpu/schedule/reuse/study.h"

#include <algorithm>

namespace freshet::backend::gpu::schedule::reuse {
namespace {

using ir::Instr;
using ir::Op;
using ir::Value;
using ir::Values;

constexpr uint32_t kMaxProbedValues = 64;    // behind the indices of one panel
constexpr uint32_t kMaxUnrolledCost = 1280;  // for one instance
constexpr uint32_t kMaxCreepDepth = 8;

}  // namespace

Values operands_within(const Instr& outer) {
  Values operands;
  walk_from(outer, [&](const Instr& instr) {
    operands.insert(operands.end(), instr.args.begin(), instr.args.end());
    for (const ir::Block& block : instr.blocks) {
      operands.insert(operands.end(), block.yields.begin(), block.yields.end());
    }
  });
  return operands;
}

uint32_t SteadyLoop::unroll(const Blocking& blocking) const {
  uint32_t cost = 0;
  ir::walk(counted.body(), [&](const Instr& instr) { cost += info(instr.op).cost; });
  uint32_t trips = blocking.unroll;
  while (trips > 1 && trips * cost > kMaxUnrolledCost) trips /= 2;
  return trips;
}

Study::Study(const ir::Kernel& kernel)
    : kernel_(kernel), uniformity_(kernel), definitions_(ir::definitions(kernel)) {
  for (const ir::Param& param : kernel.params) gathered_.emplace_back(param.layout.fields.size());
  ir::walk(kernel, [&](const Instr& instr) {
    if (instr.op == Op::Gather) gathered_[instr.slot][instr.field] = true;
  });
  find_steady_loops(kernel.body);
}

ir::Axes Study::parting_axes(const Instr& control) const {
  if (control.op == Op::If) return axes(control.args[0]);
  return uniformity_.exit_axes(control) & kTileAxes;
}

const SteadyLoop* Study::steady(const Instr& loop) const {
  const auto found = steady_.find(&loop);
  return found != steady_.end() ? &found->second : nullptr;
}

uint32_t Study::words_gathered(uint32_t param) const {
  uint32_t words = 0;
  for (size_t field = 0; field < gathered_[param].size(); field++) {
    if (gathered_[param][field]) words += words_of(kernel_.params[param].layout.fields[field].type);
  }
  return words;
}

void Study::find_steady_loops(const ir::Block& block) {
  for (const Instr& instr : block.instrs) {
    if (instr.blocks.empty() || parting_axes(instr) != 0) continue;
    for (const ir::Block& nested : instr.blocks) find_steady_loops(nested);
    if (instr.op != Op::Loop) continue;
    if (const auto counted = CountedLoop::of(instr, definitions_)) {
      steady_.emplace(&instr, SteadyLoop{*counted, panels_of(*counted)});
    }
  }
}

std::vector<Panel> Study::panels_of(const CountedLoop& loop) const {
  std::vector<Panel> panels;
  for (const Instr& instr : loop.body().instrs) {
    if (instr.op != Op::Gather) continue;
    const auto known = std::ranges::find_if(panels, [&](const Panel& panel) {
      return panel.gathers[0]->slot == instr.slot && panel.gathers[0]->args == instr.args;
    });
    const Value element = instr.result();
    const ir::Axes varying = axes(element);
    uint32_t budget = kMaxProbedValues;
    if (known != panels.end()) {
      known->gathers.push_back(&instr);
    } else if (varying != kTileAxes && !loop.is_invariant(element) &&
               can_probe(element, loop, budget)) {
      const Value x = instr.args[0];
      const bool along_trips = creeps_with(x, loop) && !creeps_along(x, 0) && !creeps_along(x, 1);
      panels.push_back({{&instr}, varying, words_gathered(instr.slot), along_trips});
    }
  }
  return panels;
}

// Whether a Probe can build the value.
bool Study::can_probe(Value value, const CountedLoop& loop, uint32_t& budget) const {
  if (!loop.defines(value) && axes(value) == 0) return true;
  if (budget == 0) return false;
  budget--;
  const auto can = [&](Value operand) { return can_probe(operand, loop, budget); };
  if (const Induction* induction = loop.induction(value)) {
    return can(induction->first) && can(induction->step);
  }
  const Instr* origin = definition(value);
  return origin != nullptr && is_pure(origin->op) && origin->op != Op::Read &&
         std::ranges::all_of(origin->args, can);
}

bool Study::creeps_along(Value index, uint32_t axis) const {
  const auto is_position = [&](Value value) {
    const Instr* origin = definition(value);
    return origin != nullptr && origin->op == Op::Position && origin->field == axis;
  };
  return creeps(index, is_position, kMaxCreepDepth);
}

bool Study::creeps_with(Value index, const CountedLoop& loop) const {
  const auto is_counter = [&](Value value) {
    const Induction* induction = loop.induction(value);
    const Instr* step = induction != nullptr ? definition(induction->step) : nullptr;
    return step != nullptr && step->op == Op::Const;
  };
  return creeps(index, is_counter, kMaxCreepDepth);
}

// A guess, on which only speed depends.
bool Study::creeps(Value index, const std::function<bool(Value)>& is_source, uint32_t depth) const {
  if (is_source(index)) return true;
  const Instr* origin = definition(index);
  if (origin == nullptr || depth == 0) return false;
  const auto follows = [&](Value operand) { return creeps(operand, is_source, depth - 1); };
  switch (origin->op) {
    case Op::Add:
    case Op::Sub:
    case Op::Neg:
    case Op::Abs:
    case Op::Min:
    case Op::Max:
    case Op::And:
    case Op::Floor:
    case Op::Select:
    case Op::Convert: return std::ranges::any_of(origin->args, follows);
    case Op::Rem: return follows(origin->args[0]);
    case Op::Fma: return follows(origin->args[2]);
    default: return false;
  }
}

}  // namespace freshet::backend::gpu::schedule::reuse
