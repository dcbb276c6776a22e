#include "backend/cpu/sweep/depths.h"

#include <algorithm>

#include "ir/uniformity.h"

namespace freshet::backend::cpu {
namespace {

using ir::Op;

constexpr uint32_t kMaxRepeatCost = 6;

}  // namespace

Depths::Depths(const ir::Kernel& kernel)
    : kernel_(kernel), halos_(kernel), repeat_costs_(kernel.value_count) {
  const ir::Uniformity uniformity(kernel);
  for (const ir::Instr& instr : kernel.body.instrs) {
    if (instr.op == Op::Read) continue;
    const std::optional<uint32_t> neighbours = halos_.node(instr).depth;
    if (neighbours && instr.op != Op::Write) deepest_ = std::max(deepest_, *neighbours + 2);
    if (!ir::is_pure(instr.op) || instr.op == Op::Neighbour) continue;
    // What does not vary along x is worked out once a row, and so is free.
    uint32_t cost = uniformity.varies_along(instr.result(), 0) ? ir::info(instr.op).cost : 0;
    for (const ir::Value arg : instr.args) {
      cost += repeat_costs_[arg.id].value_or(kMaxRepeatCost + 1);
    }
    if (cost <= kMaxRepeatCost) repeat_costs_[instr.result().id] = cost;
  }
  for (const ir::HaloAnalysis::Node& node : halos_.nodes()) {
    const bool is_free =
        writes_term(*node.instr) || (node.instr->op != Op::Neighbour && is_repeated(*node.instr));
    timings_.push_back({.level = static_cast<int32_t>(node.depth.value_or(0)), .is_free = is_free});
    if (node.instr->op == Op::Read) timings_.back().level = static_cast<int32_t>(deepest_);
  }
  retime(halos_, timings_, static_cast<int32_t>(deepest_) - 2);
}

// A Write takes its value from a plane, just as a Neighbour does.
std::optional<uint32_t> Depths::of(const ir::Instr& instr) const {
  if (instr.op == Op::Read) return deepest_;
  if (writes_term(instr)) return std::nullopt;
  if (instr.op == Op::Write) return 0;
  const ir::HaloAnalysis::Node& node = halos_.node(instr);
  if (!node.depth) return std::nullopt;
  return timings_[&node - halos_.nodes().data()].level + 1;
}

bool Depths::writes_term(const ir::Instr& instr) const {
  return instr.op == Op::Write && kernel_.params[instr.slot].role == ir::Role::Target;
}

bool Depths::is_repeated(const ir::Instr& instr) const {
  return instr.op == Op::Neighbour || (ir::is_pure(instr.op) && repeat_costs_[instr.result().id]);
}

}  // namespace freshet::backend::cpu
