#include "backend/gpu/schedule/sweep/widen.h"

#include "ir/rewriter.h"
#include "ir/simplify.h"

namespace freshet::backend::gpu::schedule::sweep {
namespace {

using ir::Instr;
using ir::Op;
using ir::Type;
using ir::Value;

class Widener : public ir::Rewriter {
 public:
  Widener(const ir::Kernel& source, ir::Builder& builder)
      : Rewriter(source, builder), widened_(source.value_count), types_(source.value_count) {
    ir::walk(source, [&](const Instr& instr) {
      if (instr.op != Op::Convert) return;
      const Value from = instr.args[0];
      const Type to = instr.result().type;
      if (size_of(from.type) < 4 && size_of(to) == 4) types_[from.id] = to;
    });
  }

 protected:
  ir::Values rewrite(const Instr& instr) override {
    if (instr.op == Op::Neighbour) {
      if (const std::optional<Type> type = types_[instr.result().id]) {
        const Value word = builder().convert(*type, mapped(instr.args[0]));
        widened_[instr.result().id] =
            builder().emit({.op = Op::Neighbour, .bits = instr.bits, .args = {word}}, *type);
      }
    } else if (instr.op == Op::Convert) {
      const Value word = widened_[instr.args[0].id];
      if (word && word.type == instr.result().type) return {word};
    }
    return copy(instr, instr.slot);
  }

 private:
  ir::Values widened_;                      // by Neighbour
  std::vector<std::optional<Type>> types_;  // by value: a word that it is converted to
};

}  // namespace

ir::Kernel with_early_widening(const ir::Kernel& kernel) {
  ir::Kernel widened = without_code(kernel);
  ir::Builder builder(widened);
  Widener(kernel, builder).copy_block(kernel.body);
  return simplify(widened);
}

}  // namespace freshet::backend::gpu::schedule::sweep
