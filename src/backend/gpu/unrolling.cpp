#include "backend/gpu/unrolling.h"

#include <algorithm>

namespace freshet::backend::gpu {
namespace {

using ir::Instr;
using ir::Op;

constexpr uint32_t kUnrollFactor = 8;
constexpr uint32_t kMaxUnrolledCost = 32;

}  // namespace

uint32_t Unrolling::factor(const Instr& loop) const {
  if (threads_.traits.has_large_partials) return 1;
  const ir::Block& body = loop.blocks[0];
  uint32_t cost = 0;
  bool is_ours = false;
  bool reads_array = false;
  ir::walk(body, [&](const Instr& instr) {
    reads_array |= instr.op == Op::ArrayLoad;
    cost += instr.op == Op::Loop ? kMaxUnrolledCost : info(instr.op).cost;
    is_ours |= instr.op == Op::Shuffle || instr.op == Op::Barrier ||
               (accesses_buffer(instr.op) && threads_.bindings[instr.slot].changes());
  });
  if (reads_array && threads_.traits.is_unrolled) return 1;
  // The passes make these for ragged ends.
  if (is_ours) return threads_.traits.has_ragged_loops ? 1 : 0;
  // The compiler leaves even a short loop rolled if it has several exits.
  if (std::ranges::count(body.instrs, Op::Exit, &Instr::op) > 1) {
    return cost < kMaxUnrolledCost ? kUnrollFactor : 0;
  }
  // In a walk along a list, each thread would have a remainder of its own to wait for, and a branch
  // keeps the trips from overlapping anyway.
  const bool branches = std::ranges::count(body.instrs, Op::If, &Instr::op) > 0;
  return branches && counts_from_loaded_start(loop) ? 1 : 0;
}

bool Unrolling::counts_from_loaded_start(const Instr& loop) const {
  const ir::Block& body = loop.blocks[0];
  for (size_t i = 0; i < body.params.size(); i++) {
    const Instr* step = made_by(Op::Add, body.yields[i]);
    if (step == nullptr || is_float(body.params[i].type)) continue;
    const bool is_counter =
        step->args[0] == body.params[i] && made_by(Op::Const, step->args[1]) != nullptr;
    if (is_counter && made_by(Op::Load, loop.args[i]) != nullptr) return true;
  }
  return false;
}

const Instr* Unrolling::made_by(Op op, ir::Value value) const {
  const Instr* origin = definitions_[value.id];
  while (origin != nullptr && (origin->op == Op::Convert || origin->op == Op::Bitcast)) {
    origin = definitions_[origin->args[0].id];
  }
  return origin != nullptr && origin->op == op ? origin : nullptr;
}

}  // namespace freshet::backend::gpu
