#include "ir/lower/fold_subscripts.h"

#include <map>

#include "ir/rewriter.h"
#include "ir/simplify.h"

namespace freshet::ir::lowering {
namespace {

// The work is quadratic, and recurses along each chain of values.
constexpr uint32_t kMaxResolvedValues = 2000;

class SubscriptResolver : public Rewriter {
 public:
  using Rewriter::Rewriter;

  bool has_resolved() const { return has_resolved_; }

 protected:
  Values rewrite(const Instr& instr) override {
    const Instr* test = instr.op == Op::Select ? definitions_[instr.args[0].id] : nullptr;
    const Instr* constant =
        test != nullptr && test->op == Op::Eq ? definitions_[test->args[1].id] : nullptr;
    if (constant == nullptr || constant->op != Op::Const || !is_integer(test->args[0].type))
      return copy(instr, instr.slot);
    std::map<uint32_t, Value> known{{test->args[0].id, mapped(test->args[1])}};
    const Value taken = recomputed(instr.args[1], known);
    has_resolved_ |= taken != mapped(instr.args[1]);
    return {builder().select(mapped(instr.args[0]), taken, mapped(instr.args[2]))};
  }

 private:
  Value recomputed(Value value, std::map<uint32_t, Value>& known) {
    if (const auto found = known.find(value.id); found != known.end()) return found->second;
    const Instr* origin = definitions_[value.id];
    if (origin == nullptr || info(origin->op).effect != Effect::None) return mapped(value);
    Values args;
    for (const Value arg : origin->args) args.push_back(recomputed(arg, known));
    return known[value.id] = args == mapped(origin->args)
                                 ? mapped(value)
                                 : builder().emit({.op = origin->op, .args = args}, value.type);
  }

  std::vector<const Instr*> definitions_ = definitions(source());
  bool has_resolved_ = false;
};

}  // namespace

Kernel with_subscripts_resolved(Kernel step) {
  if (step.value_count > kMaxResolvedValues) return step;
  Kernel resolved = without_code(step);
  Builder builder(resolved);
  SubscriptResolver resolver(step, builder);
  resolver.copy_block(step.body);
  if (!resolver.has_resolved()) return step;
  return simplify(resolved);
}

}  // namespace freshet::ir::lowering
