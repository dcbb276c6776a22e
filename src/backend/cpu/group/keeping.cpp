#include "backend/cpu/group/keeping.h"

#include <algorithm>

namespace freshet::backend::cpu {

using ir::Op;

bool waits(const ir::Instr& instr) {
  return instr.op == Op::Barrier || std::ranges::any_of(instr.blocks, [](const ir::Block& block) {
           return std::ranges::any_of(block.instrs, waits);
         });
}

Keeping::Keeping(const ir::Kernel& kernel) : costs_(kernel.value_count) {
  while (has_changed_) {
    has_changed_ = false;
    visit(kernel.body);
  }
}

bool Keeping::parts_ways(const ir::Instr& loop) const {
  return std::ranges::any_of(loop.blocks[0].instrs, [&](const ir::Instr& instr) {
    return instr.op == Op::Exit && !is_common(instr.args[0]);
  });
}

void Keeping::visit(const ir::Block& block) {
  for (const ir::Instr& instr : block.instrs) {
    if (!waits(instr)) {
      for (const ir::Value result : instr.results) raise(result, cost_of(instr));
      continue;
    }
    for (const ir::Block& inner : instr.blocks) {
      visit(inner);
      for (size_t i = 0; i < inner.yields.size(); i++) {
        const bool is_loop = instr.op == Op::Loop;
        join(is_loop ? inner.params[i] : instr.results[i],
             is_common(instr.args[is_loop ? i : 0]) && is_common(inner.yields[i]));
      }
      for (const ir::Instr& exit : inner.instrs) {
        for (size_t i = 1; exit.op == Op::Exit && i < exit.args.size(); i++) {
          join(instr.results[i - 1], is_common(exit.args[0]) && is_common(exit.args[i]));
        }
      }
    }
  }
}

void Keeping::raise(ir::Value value, uint32_t cost) {
  has_changed_ |= cost > costs_[value.id];
  costs_[value.id] = std::max(costs_[value.id], cost);
}

void Keeping::join(ir::Value value, bool is_common) { raise(value, is_common ? 0 : kStored); }

uint32_t Keeping::cost_of(const ir::Instr& instr) const {
  if (instr.op == Op::ThreadId || instr.op == Op::Position) return 1;
  if (!ir::is_pure(instr.op)) return kStored;
  uint32_t cost = 0;
  for (const ir::Value arg : instr.args) cost += costs_[arg.id];
  if (cost == 0) return 0;
  if (instr.op == Op::Gather || ir::is_float(instr.result().type)) return kStored;
  return std::min(cost + ir::info(instr.op).cost, kStored);
}

}  // namespace freshet::backend::cpu
