#include "ir/analysis/bounds.h"

#include <algorithm>
#include <bit>

#include "ir/analysis/operands.h"
#include "ir/evaluate.h"

namespace freshet::ir {
namespace {

using Ceiling = Bounds::Ceiling;
using Range = Bounds::Range;

// Up to this, a table may well be long enough for every value.
constexpr int64_t kMaxTableExtent = int64_t{1} << 24;

// Arithmetic on ranges is done only where it cannot overflow 64 bits.
bool is_tracked(Type type) { return !is_float(type) && size_of(type) <= 4; }

Range whole(Type type) {
  if (type == Type::Bool) return {0, 1};
  if (!is_tracked(type)) return {};
  const int64_t values = int64_t{1} << (8 * size_of(type));
  return is_signed(type) ? Range{-values / 2, values / 2 - 1} : Range{0, values - 1};
}

// What is left of a range after wrapping to a type.
Range wrapped(const Range& range, Type type) {
  const Range all = whole(type);
  return all.contains(range) ? range : all;
}

std::optional<Ceiling> raised(std::optional<Ceiling> ceiling, int64_t amount) {
  if (ceiling) ceiling->excess += amount;
  return ceiling;
}

// A ceiling for both the value and zero.
std::optional<Ceiling> over_zero(std::optional<Ceiling> ceiling) {
  if (ceiling) ceiling->excess = std::max<int64_t>(ceiling->excess, 0);
  return ceiling;
}

std::optional<Ceiling> lower_of(const Range& a, const Range& b) {
  if (!a.ceiling || !b.ceiling) return a.ceiling ? a.ceiling : b.ceiling;
  return a.ceiling->excess < b.ceiling->excess ? a.ceiling : b.ceiling;
}

Range either(const Range& a, const Range& b) {
  Range range{std::min(a.low, b.low), std::max(a.high, b.high)};
  if (a.ceiling && b.ceiling && a.ceiling->owner == b.ceiling->owner &&
      a.ceiling->axis == b.ceiling->axis) {
    range.ceiling = a.ceiling->excess > b.ceiling->excess ? a.ceiling : b.ceiling;
  } else if (a.high <= 0 || b.high <= 0) {
    range.ceiling = over_zero(a.high <= 0 ? b.ceiling : a.ceiling);
  }
  return range;
}

Range product(const Range& a, const Range& b) {
  if (a.high > INT32_MAX && b.high > INT32_MAX) return {};
  const auto [low, high] =
      std::minmax({a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high});
  return {low, high};
}

// The range of the exact result, before it wraps.
Range combined(Op op, Type type, const Range& a, const Range& b) {
  const bool is_plain_shift = a.low >= 0 && b.low >= 0 && b.high < 8 * int64_t{size_of(type)};
  switch (op) {
    case Op::Add:
      return {a.low + b.low, a.high + b.high,
              a.ceiling ? raised(a.ceiling, b.high) : raised(b.ceiling, a.high)};
    case Op::Sub: return {a.low - b.high, a.high - b.low, raised(a.ceiling, -b.low)};
    case Op::Mul: return product(a, b);
    case Op::Min: return {std::min(a.low, b.low), std::min(a.high, b.high), lower_of(a, b)};
    case Op::Max: return {std::max(a.low, b.low), std::max(a.high, b.high), either(a, b).ceiling};
    case Op::And:
      if (a.low >= 0 && b.low >= 0) return {0, std::min(a.high, b.high), lower_of(a, b)};
      if (a.low < 0 && b.low < 0) return {};
      return a.low >= 0 ? Range{0, a.high, a.ceiling} : Range{0, b.high, b.ceiling};
    case Op::Or:
    case Op::Xor:
      if (a.low < 0 || b.low < 0) return {};
      return {0, (int64_t{1} << std::bit_width(static_cast<uint64_t>(a.high | b.high))) - 1};
    case Op::Shl: return is_plain_shift ? Range{a.low << b.low, a.high << b.high} : Range{};
    case Op::Shr: return is_plain_shift ? Range{0, a.high >> b.low, a.ceiling} : Range{};
    case Op::Div:
      if (a.low < 0 || b.low < 0) return {};
      return {0, a.high / std::max<int64_t>(b.low, 1), a.ceiling};
    case Op::Rem:
      if (b.low <= 0) return a.low >= 0 ? Range{0, a.high, a.ceiling} : Range{};
      return {a.low >= 0 ? 0 : 1 - b.high, b.high - 1, raised(b.ceiling, -1)};
    default: return {};
  }
}

}  // namespace

Bounds::Bounds(const Kernel& kernel, bool extents_are_narrow)
    : extents_are_narrow_(extents_are_narrow),
      group_size_(kernel.group_size),
      definitions_(definitions(kernel)),
      ranges_(kernel.value_count) {
  visit(kernel.body);
  if (!kernel.reduction) return;
  for (Value param : kernel.reduction->combine.params) ranges_[param.id] = whole(param.type);
  visit(kernel.reduction->combine);
}

Value Bounds::idle_result(const Instr& instr) const {
  if (instr.op != Op::Min && instr.op != Op::Max) return {};
  for (size_t low = 0; low < 2; low++) {
    if ((*this)[instr.args[low]].high <= (*this)[instr.args[1 - low]].low) {
      return instr.args[instr.op == Op::Min ? low : 1 - low];
    }
  }
  return {};
}

Clamp Bounds::clamp_of(const Instr& access, uint32_t axis) const {
  const Range& range = (*this)[indices_of(access)[axis]];
  const auto stays_under = [&](uint32_t owner) {
    const std::optional<Ceiling>& ceiling = range.ceiling;
    return ceiling && ceiling->owner == owner && ceiling->axis == axis && ceiling->excess <= 0;
  };
  if (range.high <= 0 || stays_under(access.slot)) return {.below = range.low < 0};
  Clamp clamp{range.low < 0, true, stays_under(Ceiling::kSpace)};
  if (range.high < kMaxTableExtent) clamp.idle_from_extent = range.high + 1;
  return clamp;
}

void Bounds::visit(const Block& block) {
  for (const Instr& instr : block.instrs) {
    for (Value result : instr.results) ranges_[result.id] = whole(result.type);
    if (instr.op == Op::Loop) {
      visit_loop(instr);
    } else if (instr.op == Op::If) {
      for (const Block& arm : instr.blocks) visit(arm);
      for (size_t i = 0; i < instr.results.size(); i++) {
        ranges_[instr.results[i].id] =
            either((*this)[instr.blocks[0].yields[i]], (*this)[instr.blocks[1].yields[i]]);
      }
    } else if (instr.results.size() == 1 && is_tracked(instr.result().type)) {
      ranges_[instr.result().id] = wrapped(of_result(instr), instr.result().type);
    }
  }
}

// A counter's range holds only past the loop's test, so it counts only if the test comes before
// every other use.
void Bounds::visit_loop(const Instr& loop) {
  const Block& body = loop.blocks[0];
  for (size_t i = 0; i < body.params.size(); i++) {
    ranges_[body.params[i].id] = wrapped(of_counter(loop, i), body.params[i].type);
  }
  visit(body);
}

// Recognises `for (k = first; k < limit; k++)`.
Bounds::Range Bounds::of_counter(const Instr& loop, size_t carried) const {
  const Block& body = loop.blocks[0];
  const Value counter = body.params[carried];
  const auto constant = [&](Value value) -> std::optional<int64_t> {
    const Instr* origin = definitions_[value.id];
    if (origin == nullptr || origin->op != Op::Const) return std::nullopt;
    return as_integer(value.type, origin->bits);
  };
  const Instr* next = definitions_[body.yields[carried].id];
  if (!is_tracked(counter.type) || next == nullptr || next->op != Op::Add ||
      next->args[0] != counter || constant(next->args[1]) != 1) {
    return {};
  }
  const auto exit = std::ranges::find(body.instrs, Op::Exit, &Instr::op);
  const Instr* test = definitions_[exit->args[0].id];
  if (test == nullptr || test->op != Op::Le || test->args[1] != counter) return {};
  const bool is_used_early = std::any_of(body.instrs.begin(), exit, [&](const Instr& instr) {
    return &instr != test && (!instr.blocks.empty() || std::ranges::count(instr.args, counter) > 0);
  });
  if (is_used_early) return {};

  const Value limit = test->args[0];
  const Instr* origin = definitions_[limit.id];
  const bool is_leaf = origin != nullptr && origin->args.empty() && origin->blocks.empty();
  const Range bound = wrapped(is_leaf ? of_result(*origin) : (*this)[limit], limit.type);
  const int64_t low = (*this)[loop.args[carried]].low;
  return {low, std::max(low, bound.high - 1), raised(bound.ceiling, -1)};
}

Bounds::Range Bounds::of_result(const Instr& instr) const {
  const Type type = instr.result().type;
  const auto arg = [&](size_t i) -> const Range& { return (*this)[instr.args[i]]; };
  const auto within = [&](uint32_t owner, int64_t excess) {
    if (!extents_are_narrow_) return Range{};
    return Range{excess, kMaxNarrowExtent - 1 + excess, Ceiling{owner, instr.field, excess}};
  };
  switch (instr.op) {
    case Op::Const: return {as_integer(type, instr.bits), as_integer(type, instr.bits)};
    case Op::Position:
    case Op::InputPosition: return within(Ceiling::kSpace, 0);
    case Op::SpaceExtent: return within(Ceiling::kSpace, 1);
    case Op::Extent: return within(instr.slot, 1);
    case Op::ThreadId: return group_size_ != 0 ? Range{0, group_size_ - 1} : Range{};
    case Op::Popcount:
    case Op::Clz: return {0, 8 * int64_t{size_of(type)}};
    case Op::Convert: return is_tracked(instr.args[0].type) ? arg(0) : Range{};
    case Op::Select: return either(arg(1), arg(2));
    default: break;
  }
  const bool is_arithmetic = instr.args.size() == 2 && instr.args[0].type == type;
  return is_arithmetic ? combined(instr.op, type, arg(0), arg(1)) : Range{};
}

}  // namespace freshet::ir
