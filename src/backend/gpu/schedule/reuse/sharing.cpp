#include "backend/gpu/schedule/reuse/sharing.h"

#include <algorithm>

namespace freshet::backend::gpu::schedule::reuse {
namespace {

using ir::Instr;
using ir::Op;
using ir::Value;

constexpr uint32_t kMaxProbedValues = 64;    // behind the indices of one panel
constexpr uint32_t kMaxUnrolledCost = 1280;  // for one instance

}  // namespace

uint32_t UniformLoop::unroll(const Blocking& blocking) const {
  uint32_t cost = 0;
  ir::walk(counted.body(), [&](const Instr& instr) { cost += info(instr.op).cost; });
  uint32_t trips = blocking.unroll;
  while (trips > 1 && trips * cost > kMaxUnrolledCost) trips /= 2;
  return trips;
}

Sharing::Sharing(const ir::Kernel& kernel)
    : kernel_(kernel),
      uniformity_(kernel),
      definitions_(ir::definitions(kernel)),
      forms_(kernel),
      strides_{ir::Strides::along(kernel, 0), ir::Strides::along(kernel, 1)} {
  for (const ir::Param& param : kernel.params) gathered_.emplace_back(param.layout.fields.size());
  ir::walk(kernel, [&](const Instr& instr) {
    if (instr.op == Op::Gather) gathered_[instr.slot][instr.field] = true;
  });
  find_uniform_loops(kernel.body);
}

const UniformLoop* Sharing::uniform_loop(const Instr& loop) const {
  const auto found = uniform_loops_.find(&loop);
  return found != uniform_loops_.end() ? &found->second : nullptr;
}

uint32_t Sharing::words_gathered(uint32_t param) const {
  uint32_t words = 0;
  for (size_t field = 0; field < gathered_[param].size(); field++) {
    if (gathered_[param][field]) words += words_of(kernel_.params[param].layout.fields[field].type);
  }
  return words;
}

void Sharing::find_uniform_loops(const ir::Block& block) {
  for (const Instr& instr : block.instrs) {
    if (instr.blocks.empty() || parting_axes(instr) != 0) continue;
    for (const ir::Block& nested : instr.blocks) find_uniform_loops(nested);
    if (instr.op != Op::Loop) continue;
    if (const auto counted = ir::CountedLoop::of(instr, definitions_)) {
      const ir::Strides trips = ir::Strides::over_trips(*counted);
      uniform_loops_.emplace(&instr, UniformLoop{*counted, trips, panels_of(*counted, trips)});
    }
  }
}

std::vector<Panel> Sharing::panels_of(const ir::CountedLoop& loop, const ir::Strides& trips) const {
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
      const bool along_trips =
          trips[x].is_short() && !is_consecutive(x, 0) && !is_consecutive(x, 1);
      panels.push_back({{&instr}, varying, words_gathered(instr.slot), along_trips});
      panels.back().is_dense = is_dense(panels.back(), loop);
    }
  }
  return panels;
}

bool Sharing::is_dense(const Panel& panel, const ir::CountedLoop& loop) const {
  const ir::Values& indices = panel.gathers[0]->args;
  const Value x = form(indices[0]).sole_value();
  if (!x || indices[0].type == ir::Type::I64) return false;
  const auto is_unmoved = [&](Value index) {
    return panel.lies_along_trips ? loop.is_invariant(index) : axes(index) == 0;
  };
  if (!std::all_of(indices.begin() + 1, indices.end(), is_unmoved)) return false;
  if (!panel.lies_along_trips)
    return panel.axes != 0 && definition(x) != nullptr && definition(x)->op == Op::Position;
  const ir::Induction* counter = loop.induction(x);
  return counter != nullptr && ir::constant_of(counter->step, definitions_) == 1;
}

// Whether a Probe can build the value.
bool Sharing::can_probe(Value value, const ir::CountedLoop& loop, uint32_t& budget) const {
  if (!loop.defines(value) && axes(value) == 0) return true;
  if (budget == 0) return false;
  budget--;
  const auto can = [&](Value operand) { return can_probe(operand, loop, budget); };
  if (const ir::Induction* induction = loop.induction(value)) {
    return can(induction->first) && can(induction->step);
  }
  const Instr* origin = definition(value);
  return origin != nullptr && is_pure(origin->op) && origin->op != Op::Read &&
         std::ranges::all_of(origin->args, can);
}

}  // namespace freshet::backend::gpu::schedule::reuse
