#include "ir/uniformity.h"

namespace freshet::ir {
namespace {

// The axes along which an instruction varies whatever its operands are.
Axes own_axes(const Kernel& kernel, const Instr& instr) {
  switch (instr.op) {
    case Op::Position: return 1 << instr.field;
    case Op::Scalar:
    case Op::SpaceExtent:
    case Op::Extent:
    case Op::Gather:
    case Op::GroupCount: return 0;
    case Op::ArrayLoad: return kernel.arrays[instr.slot].space == Space::Constant ? 0 : kAllAxes;
    default: return info(instr.op).effect <= Effect::Library ? 0 : kAllAxes;
  }
}

}  // namespace

Uniformity::Uniformity(const Kernel& kernel) : axes_(kernel.value_count) {
  if (kernel.reduction) {
    for (Value param : kernel.reduction->combine.params) widen(param, kAllAxes);
    while (spread(kernel, kernel.reduction->combine)) {
    }
  }
  while (spread(kernel, kernel.body)) {
  }
}

Axes Uniformity::exit_axes(const Instr& loop) const {
  Axes all = 0;
  for (const Instr& instr : loop.blocks[0].instrs) {
    if (instr.op == Op::Exit) all |= axes(instr.args[0]);
  }
  return all;
}

bool Uniformity::widen(Value value, Axes axes) {
  const Axes before = axes_[value.id];
  axes_[value.id] |= axes;
  return axes_[value.id] != before;
}

// Returns whether a carried value changed, so that another pass is needed.
bool Uniformity::spread(const Kernel& kernel, const Block& block) {
  bool changed = false;
  for (const Instr& instr : block.instrs) {
    if (instr.op == Op::Loop) {
      const Block& body = instr.blocks[0];
      for (size_t i = 0; i < body.params.size(); i++) widen(body.params[i], axes(instr.args[i]));
      changed |= spread(kernel, body);
      for (size_t i = 0; i < body.params.size(); i++) {
        changed |= widen(body.params[i], axes(body.yields[i]));
      }
      const Axes leaving = exit_axes(instr);
      for (const Instr& exit : body.instrs) {
        for (size_t i = 1; exit.op == Op::Exit && i < exit.args.size(); i++) {
          widen(instr.results[i - 1], leaving | axes(exit.args[i]));
        }
      }
    } else if (instr.op == Op::If) {
      for (const Block& arm : instr.blocks) {
        changed |= spread(kernel, arm);
        for (size_t i = 0; i < arm.yields.size(); i++) {
          widen(instr.results[i], axes(instr.args[0]) | axes(arm.yields[i]));
        }
      }
    } else {
      Axes all = own_axes(kernel, instr);
      for (Value arg : instr.args) all |= axes(arg);
      for (Value result : instr.results) widen(result, all);
    }
  }
  return changed;
}

}  // namespace freshet::ir
