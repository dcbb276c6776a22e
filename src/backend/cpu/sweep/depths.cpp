#include "backend/cpu/sweep/depths.h"

#include <algorithm>

#include "backend/device.h"
#include "ir/uniformity.h"

namespace freshet::backend::cpu {
namespace {

using ir::Op;

constexpr uint32_t kMaxRepeatCost = 6;

// Calls `visit` on an instruction and on all those nested in it.
template <class Visit>
void walk_from(const ir::Instr& instr, const Visit& visit) {
  visit(instr);
  for (const ir::Block& block : instr.blocks) ir::walk(block, visit);
}

}  // namespace

Depths::Depths(const ir::Kernel& kernel)
    : kernel_(kernel),
      definitions_(kernel.value_count),
      repeat_costs_(kernel.value_count),
      depths_(kernel.body.instrs.size()) {
  const std::vector<ir::Instr>& instrs = kernel.body.instrs;
  for (const ir::Instr& instr : instrs) {
    for (const ir::Value result : instr.results) definitions_[result.id] = &instr;
    if (instr.op == Op::Write) deepen(instr, 0);
  }
  find_repeated();
  while (spread()) {
    if (deepest_ > instrs.size()) throw Error("a sweep's local array spans several of its steps");
  }
  deepest_++;
  for (const ir::Instr& instr : instrs) {
    if (instr.op == Op::Read) depths_[index_of(instr)] = deepest_;
  }
}

bool Depths::is_repeated(const ir::Instr& instr) const {
  return instr.op == Op::Neighbour || (ir::is_pure(instr.op) && repeat_costs_[instr.result().id]);
}

ir::Values Depths::inputs_of(const ir::Instr& instr) const {
  ir::Values inputs;
  const auto add = [&](const ir::Values& values) {
    for (const ir::Value value : values) {
      if (definitions_[value.id] != nullptr) inputs.push_back(value);
    }
  };
  walk_from(instr, [&](const ir::Instr& part) {
    add(part.args);
    for (const ir::Block& block : part.blocks) add(block.yields);
  });
  return inputs;
}

std::set<uint32_t> Depths::arrays_of(const ir::Instr& instr) const {
  std::set<uint32_t> arrays;
  walk_from(instr, [&](const ir::Instr& part) {
    if (part.op != Op::ArrayLoad && part.op != Op::ArrayStore) return;
    if (kernel_.arrays[part.slot].space == ir::Space::Private) arrays.insert(part.slot);
  });
  return arrays;
}

// What does not vary along x is worked out once a row, and so is free.
void Depths::find_repeated() {
  const ir::Uniformity uniformity(kernel_);
  for (const ir::Instr& instr : kernel_.body.instrs) {
    if (!ir::is_pure(instr.op) || instr.op == Op::Read || instr.op == Op::Neighbour) continue;
    uint32_t cost = uniformity.varies_along(instr.result(), 0) ? ir::info(instr.op).cost : 0;
    for (const ir::Value arg : instr.args) {
      cost += repeat_costs_[arg.id].value_or(kMaxRepeatCost + 1);
    }
    if (cost <= kMaxRepeatCost) repeat_costs_[instr.result().id] = cost;
  }
}

// One pass from the end, which is enough unless there are arrays: all the users of one must share
// a phase. Returns whether that deepened any.
bool Depths::spread() {
  const std::vector<ir::Instr>& instrs = kernel_.body.instrs;
  std::vector<std::vector<const ir::Instr*>> users(kernel_.arrays.size());
  for (size_t i = instrs.size(); i-- > 0;) {
    const ir::Instr& instr = instrs[i];
    for (const uint32_t array : arrays_of(instr)) users[array].push_back(&instr);
    const std::optional<uint32_t> depth = depths_[i];
    if (!depth) continue;
    const bool needs_plane = instr.op == Op::Neighbour || instr.op == Op::Write;
    for (const ir::Value input : inputs_of(instr)) {
      deepen(definition(input), *depth + (needs_plane ? 1 : 0));
    }
  }
  bool changed = false;
  for (const std::vector<const ir::Instr*>& sharers : users) {
    std::optional<uint32_t> depth;
    for (const ir::Instr* user : sharers) depth = std::max(depth, of(*user));
    for (const ir::Instr* user : sharers) changed |= depth && deepen(*user, *depth);
  }
  return changed;
}

bool Depths::deepen(const ir::Instr& instr, uint32_t depth) {
  std::optional<uint32_t>& known = depths_[index_of(instr)];
  if (instr.op == Op::Read || known >= depth) return false;
  known = depth;
  deepest_ = std::max(deepest_, depth);
  return true;
}

}  // namespace freshet::backend::cpu
