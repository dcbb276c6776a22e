#include "ir/analysis/strides.h"

#include <algorithm>
#include <functional>

#include "ir/uniformity.h"

namespace freshet::ir {
namespace {

// Differentiates a block's values, in the direction in which its `strides` have been started.
class StrideFinder {
 public:
  using enum Stride::Kind;

  // `moves` says whether a value can change at all in that direction.
  StrideFinder(Definitions definitions, std::optional<uint32_t> axis,
               std::function<bool(Value)> moves)
      : strides(definitions.size()),
        definitions_(definitions),
        axis_(axis),
        moves_(std::move(moves)) {}

  void follow(const Block& block) {
    for (const Instr& instr : block.instrs) {
      if (instr.op == Op::Loop) {
        follow_loop(instr);
      } else {
        for (const Block& arm : instr.blocks) follow(arm);
      }
      for (size_t i = 0; i < instr.results.size(); i++) {
        strides[instr.results[i].id] = moves_(instr.results[i]) ? of_result(instr, i) : Stride();
      }
    }
  }

  std::vector<Stride> strides;

 private:
  // A quotient that changes more rarely than this is a row's number, which neighbours share.
  static constexpr double kShortestRow = 32;

  static Stride sum(Stride a, Stride b) {
    const Stride::Kind kind = std::max(a.kind, b.kind);
    return {kind, kind <= Rough ? a.step + b.step : 0};
  }

  static Stride times(Stride stride, double factor) {
    if (stride.kind > Rough) return stride;
    const double step = stride.step * factor;
    return {step == std::floor(step) ? stride.kind : Rough, step};
  }

  static Stride steeper(Stride a, Stride b) {
    if (a.kind != b.kind) return a.kind > b.kind ? a : b;
    return std::abs(a.step) >= std::abs(b.step) ? a : b;
  }

  // A varying choice between two values that stand still is a search, not a clamp.
  static Stride either(Stride a, Stride b) {
    return a.is_zero() && b.is_zero() ? Stride{Irregular} : steeper(a, b);
  }

  Stride of(Value value) const { return strides[value.id]; }

  // A carried value keeps the stride that it starts with, or has none.
  void follow_loop(const Instr& loop) {
    const Block& body = loop.blocks[0];
    for (size_t i = 0; i < body.params.size(); i++) {
      Stride& carried = strides[body.params[i].id];
      if (carried.kind != Irregular) carried = of(loop.args[i]);
    }
    for (bool is_settled = false; !is_settled;) {
      follow(body);
      is_settled = true;
      for (size_t i = 0; i < body.params.size(); i++) {
        Stride& carried = strides[body.params[i].id];
        if (carried.kind == Irregular || carried == of(body.yields[i])) continue;
        carried = {Irregular};
        is_settled = false;
      }
    }
  }

  Stride of_result(const Instr& instr, size_t result) const {
    const auto arg = [&](size_t i) { return of(instr.args[i]); };
    const Type type = instr.results[result].type;
    if (type == Type::Bool) return {Irregular};
    switch (instr.op) {
      case Op::Position:
      case Op::InputPosition:
      case Op::ThreadId: return {Even, instr.field == axis_ ? 1.0 : 0.0};
      case Op::Convert:
      case Op::Abs:
      case Op::Floor:
      case Op::Ceil:
      case Op::Trunc:
      case Op::Round: return arg(0);
      case Op::Bitcast:
        return is_float(type) || is_float(instr.args[0].type) ? Stride{Irregular} : arg(0);
      case Op::Neg:
      case Op::Not: return times(arg(0), -1);
      case Op::Add:
      case Op::Or: return sum(arg(0), arg(1));
      case Op::Sub: return sum(arg(0), times(arg(1), -1));
      case Op::Mul: return product(instr.args[0], instr.args[1]);
      case Op::Fma: return sum(product(instr.args[0], instr.args[1]), arg(2));
      case Op::Div:
      case Op::Shl:
      case Op::Shr: return rescaled(instr);
      case Op::Rem: return arg(1).is_zero() ? arg(0) : Stride{Irregular};
      case Op::And:
      case Op::Xor:
        if (!arg(0).is_zero() && !arg(1).is_zero()) return {Irregular};
        return sum(sum(arg(0), arg(1)), {instr.op == Op::Xor ? Rough : Even});
      case Op::Min:
      case Op::Max: return steeper(arg(0), arg(1));
      case Op::Select: return either(arg(1), arg(2));
      case Op::If:
        return either(of(instr.blocks[0].yields[result]), of(instr.blocks[1].yields[result]));
      default: return {Irregular};
    }
  }

  Stride product(Value a, Value b) const {
    if (of(a).is_zero()) std::swap(a, b);
    if (of(a).kind == Irregular || !of(b).is_zero()) return {Irregular};
    if (of(a).is_zero()) return {};
    const std::optional<double> factor = constant_of(b, definitions_);
    return factor ? times(of(a), *factor) : Stride{Scaled};
  }

  // An unknown divisor is taken to undo an unknown factor, or else to be the length of a row.
  Stride rescaled(const Instr& instr) const {
    const Stride stride = of(instr.args[0]);
    if (stride.kind == Irregular || !of(instr.args[1]).is_zero()) return {Irregular};
    if (stride.is_zero()) return {};
    const std::optional<double> by = constant_of(instr.args[1], definitions_);
    if (instr.op == Op::Shl) return by ? times(stride, std::exp2(*by)) : Stride{Scaled};
    if (!by) return stride.kind == Scaled ? Stride{Rough, 1} : Stride();
    const double divisor = instr.op == Op::Div ? *by : std::exp2(*by);
    const bool is_row = is_integer(instr.result().type) && stride.kind <= Rough &&
                        std::abs(divisor) >= kShortestRow * std::abs(stride.step);
    return divisor == 0 || is_row ? Stride() : times(stride, 1 / divisor);
  }

  Definitions definitions_;
  std::optional<uint32_t> axis_;
  std::function<bool(Value)> moves_;
};

}  // namespace

Strides Strides::along(const Kernel& kernel, uint32_t axis) {
  const Uniformity uniformity(kernel);
  const std::vector<const Instr*> origins = definitions(kernel);
  StrideFinder finder(origins, axis,
                      [&](Value value) { return uniformity.varies_along(value, axis); });
  finder.follow(kernel.body);
  if (kernel.reduction) {
    const Block& combine = kernel.reduction->combine;
    for (Value param : combine.params) finder.strides[param.id] = {Stride::Kind::Irregular};
    finder.follow(combine);
  }
  return Strides(std::move(finder.strides));
}

Strides Strides::over_trips(const CountedLoop& loop) {
  StrideFinder finder(loop.definitions(), std::nullopt,
                      [&](Value value) { return !loop.is_invariant(value); });
  for (Value param : loop.body().params) {
    Stride& stride = finder.strides[param.id];
    if (const Induction* induction = loop.induction(param)) {
      const std::optional<double> step = constant_of(induction->step, loop.definitions());
      stride = step ? Stride{.step = *step} : Stride{Stride::Kind::Scaled};
    } else {
      stride = {Stride::Kind::Irregular};
    }
  }
  finder.follow(loop.body());
  return Strides(std::move(finder.strides));
}

}  // namespace freshet::ir
