#include "ir/analysis/halo.h"

#include <algorithm>
#include <cstdlib>
#include <map>
#include <ranges>
#include <stdexcept>

#include "ir/analysis/operands.h"

namespace freshet::ir {

Halo Halo::of(const Offset& offset) {
  Halo halo;
  for (uint32_t axis = 0; axis < kMaxStencilRank; axis++) {
    const int8_t step = offset.steps[axis];
    (step < 0 ? halo.before : halo.after)[axis] = std::abs(step);
  }
  return halo;
}

bool Halo::include(const Halo& other) {
  const Halo earlier = *this;
  for (uint32_t axis = 0; axis < kMaxStencilRank; axis++) {
    before[axis] = std::max(before[axis], other.before[axis]);
    after[axis] = std::max(after[axis], other.after[axis]);
  }
  return *this != earlier;
}

Halo Halo::operator+(const Halo& other) const {
  Halo sum = *this;
  for (uint32_t axis = 0; axis < kMaxStencilRank; axis++) {
    sum.before[axis] += other.before[axis];
    sum.after[axis] += other.after[axis];
  }
  return sum;
}

HaloAnalysis::HaloAnalysis(const Kernel& kernel) : origins_(kernel.value_count, UINT32_MAX) {
  std::map<uint32_t, std::vector<uint32_t>> by_array;
  std::map<std::vector<uint32_t>, std::vector<uint32_t>> by_element;
  for (const Instr& instr : kernel.body.instrs) {
    const uint32_t number = nodes_.size();
    Node& node = nodes_.emplace_back(Node{&instr, operands_within(instr)});
    std::erase_if(node.inputs, [&](Value value) { return origins_[value.id] == UINT32_MAX; });
    for (Value result : instr.results) origins_[result.id] = number;
    if (instr.op == Op::Write) node.depth = 0;
    walk_from(instr, [&](const Instr& inner) {
      if (inner.op != Op::ArrayLoad && inner.op != Op::ArrayStore) return;
      if (kernel.arrays[inner.slot].space == Space::Private) node.arrays.insert(inner.slot);
    });
    for (uint32_t array : node.arrays) by_array[array].push_back(number);
    if (instr.op == Op::Read || instr.op == Op::Gather) {
      std::vector<uint32_t> element = {instr.slot};
      for (Value index : instr.args) element.push_back(index.id);
      by_element[element].push_back(number);
    }
  }

  // One pass from the end is enough, unless a tie then widens something.
  size_t passes = 0;
  for (bool is_settled = false; !is_settled; passes++) {
    if (passes > nodes_.size()) throw std::logic_error("a private array spans a Neighbour");
    for (const Node& node : std::views::reverse(nodes_)) pass_to_inputs(node);
    is_settled = true;
    for (const auto& [array, users] : by_array) is_settled &= !tie(users, true);
    for (const auto& [element, fields] : by_element) is_settled &= !tie(fields, false);
  }
  for (const Node& node : nodes_) {
    halo_.include(node.halo);
    depth_ = std::max(depth_, node.depth.value_or(0));
  }
}

void HaloAnalysis::pass_to_inputs(const Node& node) {
  const bool looks = node.instr->op == Op::Neighbour;
  const Halo halo = looks ? node.halo + Halo::of(Offset::of(*node.instr)) : node.halo;
  for (Value value : node.inputs) {
    Node& input = nodes_[origin(value)];
    input.halo.include(halo);
    if (node.depth) input.depth = std::max(input.depth.value_or(0), *node.depth + (looks ? 1 : 0));
  }
}

// Returns whether any member changed.
bool HaloAnalysis::tie(const std::vector<uint32_t>& members, bool ties_depths) {
  Halo halo;
  std::optional<uint32_t> depth;
  for (uint32_t member : members) {
    halo.include(nodes_[member].halo);
    depth = std::max(depth, nodes_[member].depth);
  }
  bool changed = false;
  for (uint32_t member : members) {
    changed |= nodes_[member].halo.include(halo);
    if (!ties_depths || nodes_[member].depth == depth) continue;
    nodes_[member].depth = depth;
    changed = true;
  }
  return changed;
}

}  // namespace freshet::ir
