#include "ir/lower/subscripts.h"

#include <algorithm>
#include <tuple>

#include "ir/analysis/operands.h"

namespace freshet::ir::lowering {
namespace {

constexpr uint8_t kFromPosition = 1;
constexpr uint8_t kFromData = 2;
constexpr uint8_t kFromLoop = 4;
constexpr int kDeepestSubscript = 8;

}  // namespace

Subscripts::Subscripts(const Kernel& kernel)
    : definitions_(definitions(kernel)), origins_(kernel.value_count) {
  while (spread(kernel.body)) {
  }
  walk(kernel, [&](const Instr& instr) {
    if (instr.op == Op::Scatter || instr.op == Op::ScatterAtomic) writes_.push_back(&instr);
  });
}

bool Subscripts::are_equal(std::span<const Value> as, std::span<const Value> bs, int depth) const {
  return std::ranges::equal(as, bs, [&](Value a, Value b) {
    const Instr* x = definitions_[a.id];
    const Instr* y = definitions_[b.id];
    return a == b || (x != nullptr && y != nullptr && depth < kDeepestSubscript && is_pure(x->op) &&
                      a.type == b.type &&
                      std::tie(x->op, x->slot, x->field, x->bits) ==
                          std::tie(y->op, y->slot, y->field, y->bits) &&
                      are_equal(x->args, y->args, depth + 1));
  });
}

bool Subscripts::tell_apart(const Instr& store, uint32_t rank) const {
  const std::span<const Value> own = indices_of(store);
  uint32_t untold = (1U << rank) - 1;
  for (size_t i = 0; i < own.size(); i++) {
    const auto agrees = [&](const Instr* write) {
      return write->slot != store.slot || write->field != store.field ||
             are_equal(indices_of(*write).subspan(i, 1), own.subspan(i, 1));
    };
    const std::optional<uint32_t> axis = axis_told_by(own[i]);
    if (axis && std::ranges::all_of(writes_, agrees)) untold &= ~(1U << *axis);
  }
  return untold == 0;
}

bool Subscripts::may_follow_data(const Instr& store) const {
  uint8_t all = 0;
  for (const Value value : indices_of(store)) all |= origins_[value.id];
  return (all & ~kFromLoop) != kFromPosition;
}

// That along which each position gives another value.
std::optional<uint32_t> Subscripts::axis_told_by(Value value, int depth) const {
  const Instr* instr = definitions_[value.id];
  if (instr == nullptr || depth == kDeepestSubscript || size_of(value.type) < 4)
    return std::nullopt;
  if (instr->op == Op::Position) return instr->field;
  const auto is_fixed = [&](Value operand) { return origins_[operand.id] == 0; };
  const auto is_factor = [&](Value operand) {
    return !is_float(operand.type) && constant_of(operand, definitions_).value_or(0) != 0;
  };
  const Values& args = instr->args;
  if (instr->op == Op::Convert && is_float(args[0].type)) {
    // Rounding towards zero would take two numbers to it.
    const Instr* real = definitions_[args[0].id];
    if (real == nullptr || (real->op != Op::Floor && real->op != Op::Convert)) return std::nullopt;
  }
  if (instr->op == Op::Convert || instr->op == Op::Floor || instr->op == Op::Neg)
    return axis_told_by(args[0], depth + 1);
  if (instr->op != Op::Add && instr->op != Op::Sub && instr->op != Op::Mul) return std::nullopt;
  for (const size_t i : {0, 1}) {
    if (instr->op == Op::Mul ? is_factor(args[i]) : is_fixed(args[i]))
      return axis_told_by(args[1 - i], depth + 1);
  }
  return std::nullopt;
}

bool Subscripts::add(Value to, uint8_t origins) {
  const bool is_new = (origins & ~origins_[to.id]) != 0;
  origins_[to.id] |= origins;
  return is_new;
}

bool Subscripts::add(const Values& to, std::span<const Value> from, uint8_t also) {
  bool has_changed = false;
  for (size_t i = 0; i < to.size(); i++) has_changed |= add(to[i], origins_[from[i].id] | also);
  return has_changed;
}

bool Subscripts::spread(const Block& block) {
  bool has_changed = false;
  for (const Instr& instr : block.instrs) {
    for (const Block& nested : instr.blocks) {
      has_changed |= spread(nested);
      if (instr.op == Op::If)
        has_changed |= add(instr.results, nested.yields, origins_[instr.args[0].id]);
      if (instr.op != Op::Loop) continue;
      has_changed |= add(nested.params, instr.args, kFromLoop);
      has_changed |= add(nested.params, nested.yields, kFromLoop);
      for (const Instr& exit : nested.instrs) {
        if (exit.op == Op::Exit)
          has_changed |= add(instr.results, std::span(exit.args).subspan(1), kFromLoop);
      }
    }
    if (!instr.blocks.empty() || instr.results.empty()) continue;
    const bool is_data = instr.op == Op::Read || instr.op == Op::Gather || !is_pure(instr.op);
    uint8_t origins = is_data ? kFromData : 0;
    if (instr.op == Op::Position || instr.op == Op::InputPosition) origins = kFromPosition;
    for (const Value arg : instr.args) origins |= origins_[arg.id];
    has_changed |= add(instr.result(), origins);
  }
  return has_changed;
}

}  // namespace freshet::ir::lowering
