// What an instruction uses, the instructions nested in it included.
#pragma once

#include <algorithm>
#include <optional>
#include <span>

#include "ir/kernel.h"

namespace freshet::ir {

// The result of `definitions`.
using Definitions = std::span<const Instr* const>;

// Like `walk`, over one instruction and those nested in it.
template <class Visit>
void walk_from(const Instr& instr, const Visit& visit) {
  visit(instr);
  for (const Block& block : instr.blocks) walk(block, visit);
}

// Whether any of those passes the test.
template <class Test>
bool any_within(const Instr& outer, const Test& test) {
  bool found = false;
  walk_from(outer, [&](const Instr& instr) { found = found || test(instr); });
  return found;
}

inline bool contains(const Instr& outer, Op op) {
  return any_within(outer, [&](const Instr& instr) { return instr.op == op; });
}

inline bool contains(const Block& block, Op op) {
  return std::ranges::any_of(block.instrs, [&](const Instr& instr) { return contains(instr, op); });
}

// All that those use or yield.
Values operands_within(const Instr& outer);

// The subscripts of an access to a Gather or Scatter parameter; none for anything else.
std::span<const Value> indices_of(const Instr& instr);

// The number that a Const holds. A U32 counts as signed, since it goes down by adding a large one.
std::optional<double> constant_of(Value value, Definitions definitions);

}  // namespace freshet::ir
