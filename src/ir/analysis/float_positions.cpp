#include "ir/analysis/float_positions.h"

#include <algorithm>
#include <array>
#include <span>

#include "ir/evaluate.h"

namespace freshet::ir {
namespace {

// After other integer operations, such as a remainder or a hash, a number is no position any more.
constexpr std::array kPositionKeepers = {Op::Add, Op::Sub, Op::Neg,    Op::Mul,    Op::Abs,
                                         Op::Min, Op::Max, Op::Select, Op::Convert};
constexpr int64_t kLeastHashFactor = 1 << 20;

// Sets of axes, a bit for each.
struct Descent {
  uint64_t exact = 0;    // it is a position, give or take an offset and a stride
  uint64_t rounded = 0;  // it is computed from a position that a float has held

  bool operator==(const Descent&) const = default;
  Descent operator|(const Descent& other) const {
    return {exact | other.exact, rounded | other.rounded};
  }
};

class FloatPositions {
 public:
  explicit FloatPositions(const Kernel& kernel)
      : definitions_(definitions(kernel)),
        values_(kernel.value_count),
        arrays_(kernel.arrays.size()) {
    do {
      has_grown_ = false;
      walk(kernel, [&](const Instr& instr) { visit(instr); });
    } while (has_grown_);
  }

  std::vector<AxisOf> found() const {
    std::vector<AxisOf> axes;
    for (size_t i = 0; i < axes_.size(); ++i) {
      if ((found_ >> i % 64 & 1) != 0) axes.push_back(axes_[i]);
    }
    return axes;
  }

 private:
  uint64_t bit_of(const AxisOf& axis) {
    const size_t index = std::ranges::find(axes_, axis) - axes_.begin();
    if (index == axes_.size()) axes_.push_back(axis);
    return uint64_t{1} << index % 64;
  }

  void carry(Descent& known, const Descent& more) {
    has_grown_ |= (known | more) != known;
    known = known | more;
  }

  void carry(const Values& to, std::span<const Value> from) {
    for (size_t i = 0; i < to.size(); ++i) carry(values_[to[i].id], values_[from[i].id]);
  }

  void visit(const Instr& instr) {
    const Values& args = instr.args;
    switch (instr.op) {
      case Op::Position:
      case Op::SpaceExtent: carry(values_[instr.result().id], {bit_of({{}, instr.field})}); break;
      case Op::InputPosition:
      case Op::Extent:
        carry(values_[instr.result().id], {bit_of({instr.slot, instr.field})});
        break;
      case Op::If:
        for (const Block& arm : instr.blocks) carry(instr.results, arm.yields);
        break;
      case Op::Loop:
        carry(instr.blocks[0].params, args);
        carry(instr.blocks[0].params, instr.blocks[0].yields);
        for (const Instr& exit : instr.blocks[0].instrs) {
          if (exit.op == Op::Exit) carry(instr.results, std::span(exit.args).subspan(1));
        }
        break;
      case Op::ArrayStore: carry(arrays_[instr.slot], values_[args[1].id]); [[fallthrough]];
      case Op::ArrayAtomic: found_ |= values_[args[0].id].rounded; break;
      case Op::ArrayLoad:
        found_ |= values_[args[0].id].rounded;
        carry(values_[instr.result().id], arrays_[instr.slot]);
        break;
      case Op::Gather:
      case Op::ScatterRead: note_subscripts(instr, 0); break;
      case Op::Scatter: note_subscripts(instr, 1); break;
      case Op::ScatterAtomic: note_subscripts(instr, value_count(Atomic(instr.bits))); break;
      default:
        if (instr.results.size() == 1) carry(values_[instr.result().id], computed(instr));
    }
  }

  void note_subscripts(const Instr& access, uint32_t first) {
    for (uint32_t axis = 0; first + axis < access.args.size(); ++axis) {
      const uint64_t rounded = values_[access.args[first + axis].id].rounded;
      if (rounded != 0) found_ |= rounded | bit_of({access.slot, axis});
    }
  }

  bool is_hash_factor(Value value) const {
    const Instr* origin = definitions_[value.id];
    return origin != nullptr && origin->op == Op::Const &&
           std::clamp(as_integer(value.type, origin->bits), -kLeastHashFactor, kLeastHashFactor) !=
               as_integer(value.type, origin->bits);
  }

  Descent computed(const Instr& instr) const {
    const Type type = instr.result().type;
    Descent descent;
    if (type == Type::Bool) return descent;
    for (const Value arg : instr.args) descent = descent | values_[arg.id];
    if (type == Type::F32) return {0, descent.rounded | descent.exact};
    const bool scrambles = instr.op == Op::Mul && is_integer(type) && is_hash_factor(instr.args[1]);
    if (scrambles || std::ranges::count(kPositionKeepers, instr.op) == 0) descent.exact = 0;
    return descent;
  }

  std::vector<const Instr*> definitions_;
  std::vector<Descent> values_;
  std::vector<Descent> arrays_;
  std::vector<AxisOf> axes_;
  uint64_t found_ = 0;
  bool has_grown_ = false;
};

}  // namespace

std::vector<AxisOf> axes_counted_in_floats(const Kernel& simplified) {
  return FloatPositions(simplified).found();
}

}  // namespace freshet::ir
