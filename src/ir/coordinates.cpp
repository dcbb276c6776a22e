#include "ir/coordinates.h"

#include <algorithm>
#include <array>
#include <ranges>

namespace freshet::ir {
namespace {

constexpr std::array kCoordinates = {Op::Position, Op::InputPosition, Op::Extent, Op::SpaceExtent};
// The bits of their results do not depend on whether the operands have a sign.
constexpr std::array kSignless = {Op::Add, Op::Sub, Op::Mul, Op::Neg, Op::And,
                                  Op::Or,  Op::Xor, Op::Not, Op::Shl, Op::Select};

class SignedUses {
 public:
  explicit SignedUses(const Kernel& kernel)
      : definitions_(definitions(kernel)), matters_(kernel.value_count) {}

  bool sign_matters(Value value) const { return matters_[value.id]; }

  // Backwards, so that all uses of a value are seen before its definition.
  void visit(const Block& block) {
    for (const Value yield : block.yields) matters_[yield.id] = true;
    for (const Instr& instr : std::views::reverse(block.instrs)) {
      for (const Block& nested : instr.blocks) visit(nested);
      if (!depends_on_signs(instr)) continue;
      for (const Value arg : instr.args) matters_[arg.id] = true;
    }
  }

 private:
  bool clears_sign(Value mask) const {
    const Instr* origin = definitions_[mask.id];
    return origin != nullptr && origin->op == Op::Const && origin->bits <= INT32_MAX;
  }

  bool depends_on_signs(const Instr& instr) const {
    if (instr.op == Op::Eq || instr.op == Op::Ne) return false;
    if (instr.op == Op::Convert || instr.op == Op::Bitcast) {
      const Type type = instr.result().type;
      return is_float(type) || size_of(type) > size_of(Type::I32);
    }
    if (instr.op == Op::And && (clears_sign(instr.args[0]) || clears_sign(instr.args[1]))) {
      return false;
    }
    return std::ranges::count(kSignless, instr.op) == 0 || sign_matters(instr.result());
  }

  std::vector<const Instr*> definitions_;
  std::vector<bool> matters_;
};

}  // namespace

std::vector<const Instr*> signed_coordinates(const Kernel& simplified) {
  SignedUses uses(simplified);
  uses.visit(simplified.body);
  if (simplified.reduction) uses.visit(simplified.reduction->combine);
  std::vector<const Instr*> found;
  walk(simplified, [&](const Instr& instr) {
    if (std::ranges::count(kCoordinates, instr.op) > 0 && uses.sign_matters(instr.result())) {
      found.push_back(&instr);
    }
  });
  return found;
}

}  // namespace freshet::ir
