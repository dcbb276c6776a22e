#include "ir/passes/stencil.h"

#include <cstdlib>
#include <map>
#include <unordered_map>
#include <utility>

#include "ir/passes/factor.h"
#include "ir/rewriter.h"

namespace freshet::ir {
namespace {

bool turns_back(Border border) { return border == Border::Mirror || border == Border::Reflect; }

class StencilMaker : public Rewriter {
 public:
  StencilMaker(const Kernel& source, Builder& builder, uint32_t flat_rank)
      : Rewriter(source, builder), flat_rank_(flat_rank) {}

  // Ahead of all other code, since Neighbours cannot be conditional.
  void hoist(const Instr& gather, const Look& look) {
    Hoisted& hoisted = hoisted_[&gather];
    hoisted.look = look;
    const Value value = builder().read(gather.slot, gather.field);
    hoist_choices(value, look, 0, hoisted);
  }

 protected:
  Values rewrite(const Instr& instr) override {
    if (const auto found = hoisted_.find(&instr); found != hoisted_.end()) {
      return {chosen(instr, found->second, found->second.look, 0)};
    }
    if (instr.op == Op::Extent && builder().kernel().params[instr.slot].role == Role::Input) {
      return {flat_rank_ == 0 ? builder().space_extent(instr.field)
                              : flat_extent(builder(), instr.field, flat_rank_)};
    }
    return copy(instr, instr.slot);
  }

 private:
  struct Hoisted {
    Look look;
    std::map<Look, Value> choices;  // each with single steps
  };

  static Look narrowed(Look look, uint32_t axis, int step) {
    look.axes[axis].low = look.axes[axis].high = static_cast<int8_t>(step);
    return look;
  }

  void hoist_choices(Value value, const Look& look, uint32_t axis, Hoisted& hoisted) {
    if (axis == kMaxStencilRank) {
      hoisted.choices[look] = look.carries ? carrying(value, look, 0) : seen_by(value, look);
      return;
    }
    for (int step = look.axes[axis].low; step <= look.axes[axis].high; step++) {
      hoist_choices(value, narrowed(look, axis, step), axis + 1, hoisted);
    }
  }

  // The gather's own index says which of several neighbours it means.
  Value chosen(const Instr& gather, const Hoisted& hoisted, const Look& look, uint32_t axis) {
    if (axis == kMaxStencilRank) return hoisted.choices.at(look);
    Builder& b = builder();
    const auto [low, high, border] = look.axes[axis];
    Value result = chosen(gather, hoisted, narrowed(look, axis, low), axis + 1);
    for (int step = low + 1; step <= high; step++) {
      const Value index = b.convert(Type::I32, mapped(gather.args[axis]));
      const Value is_meant =
          b.apply(Op::Eq, {b.sub(index, b.position(axis)), b.integer(Type::I32, step)});
      result =
          b.select(is_meant, chosen(gather, hoisted, narrowed(look, axis, step), axis + 1), result);
    }
    return result;
  }

  Value seen_by(Value value, const Look& look) {
    Offset offset;
    uint32_t idle = 0;
    for (uint32_t axis = kMaxStencilRank; axis-- > 0;) {
      const auto [step, high, border] = look.axes[axis];
      if (step == 0) continue;
      if (turns_back(border)) return turning_back(value, look, axis);
      offset.steps[axis] = step;
      offset.wraps[axis] = border == Border::Wrap;
      if (border == Border::None) idle |= 1U << axis;
    }
    if (offset.bits() == 0) return value;
    return builder().emit(
        {.op = Op::Neighbour, .field = idle, .bits = offset.bits(), .args = {value}}, value.type);
  }

  // Each position too near the edge takes a step of its own. None of the chosen steps then leaves
  // the space, so they may as well wrap, which needs no further Selects.
  Value turning_back(Value value, Look look, uint32_t axis) {
    Builder& b = builder();
    const int step = look.axes[axis].low;
    const Border border = std::exchange(look.axes[axis].border, Border::Wrap);
    Value result = seen_by(value, look);
    for (int distance = 0; distance < std::abs(step); distance++) {
      const int64_t inwards =
          brought_inside(distance - std::abs(step), INT32_MAX, border) - distance;
      const Value place = step < 0
                              ? b.integer(Type::I32, distance)
                              : b.sub(b.space_extent(axis), b.integer(Type::I32, distance + 1));
      const Value is_there = b.apply(Op::Eq, {b.position(axis), place});
      const Look turned = narrowed(look, axis, static_cast<int>(step < 0 ? inwards : -inwards));
      result = b.select(is_there, seen_by(value, turned), result);
    }
    return result;
  }

  // A step that wraps along one axis adds one to the step along the next.
  Value carrying(Value value, Look look, uint32_t axis) {
    Look::Steps& steps = look.axes[axis];
    if (axis + 1 == flat_rank_) {
      if (steps.border == Border::Clamp) steps.border = Border::None;  // wrong with any border
      return seen_by(value, look);
    }
    steps.border = Border::Wrap;
    const Value within = carrying(value, look, axis + 1);
    if (steps.low == 0) return within;
    const int carried = look.axes[axis + 1].low + (steps.low < 0 ? -1 : 1);
    const Value beyond = carrying(value, narrowed(look, axis + 1, carried), axis + 1);
    return builder().select(stays_inside(builder(), axis, steps.low), within, beyond);
  }

  uint32_t flat_rank_;
  std::unordered_map<const Instr*, Hoisted> hoisted_;
};

}  // namespace

Kernel as_stencil(const Kernel& kernel, const Looks& looks, uint32_t flat_rank) {
  Kernel stencil = without_code(kernel);
  Builder builder(stencil);
  StencilMaker maker(kernel, builder, flat_rank);
  auto look = looks.begin();
  walk(kernel.body, [&](const Instr& instr) {
    if (instr.op != Op::Gather) return;
    if (const std::optional<Look>& near = *look++) {
      stencil.params[instr.slot].role = Role::Input;
      stencil.params[instr.slot].rank = 0;
      maker.hoist(instr, *near);
    }
  });
  maker.copy_block(kernel.body);
  return stencil;
}

void settle_idle_borders(Kernel& sweep) {
  const auto is_idle = [](const Instr& instr, uint32_t axis) {
    return (instr.field >> axis & 1) != 0;
  };
  std::array<bool, kMaxStencilRank> stops = {};
  for (const Instr& instr : sweep.body.instrs) {
    const Offset offset = Offset::of(instr);
    for (uint32_t axis = 0; axis < kMaxStencilRank && instr.op == Op::Neighbour; axis++) {
      stops[axis] |= offset.steps[axis] != 0 && !offset.wraps[axis] && !is_idle(instr, axis);
    }
  }
  for (Instr& instr : sweep.body.instrs) {
    if (instr.op != Op::Neighbour) continue;
    Offset offset = Offset::of(instr);
    for (uint32_t axis = 0; axis < kMaxStencilRank; axis++) {
      offset.wraps[axis] |= is_idle(instr, axis) && !stops[axis];
    }
    instr.bits = offset.bits();
    instr.field = 0;
  }
}

}  // namespace freshet::ir
