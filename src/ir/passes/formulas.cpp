#include "ir/passes/formulas.h"

#include <map>
#include <utility>

#include "ir/rewriter.h"

namespace freshet::ir {
namespace {

class FormulaWriter : public Rewriter {
 public:
  using Rewriter::detached_copy;
  using Rewriter::Rewriter;

  void add(const Term& term) { values_.push_back(value_of(term)); }

 protected:
  Values rewrite(const Instr& instr) override {
    const auto found = written_.find({instr.slot, instr.field});
    if (instr.op == Op::Scalar && found != written_.end()) return {found->second};
    return copy(instr, instr.slot);
  }

 private:
  Value value_of(const Term& term) {
    Builder& b = builder();
    const auto [first, second, third] = term.args;
    switch (term.op) {
      case Op::Scalar:
        return b.scalar(b.kernel().add_param({"number", Role::Scalar, Layout::of(term.type)}));
      case Op::Gather:
        if (first == cells_.size()) {
          cells_.push_back(
              b.kernel().add_param({"scalar", Role::Gather, Layout::of(term.type, third), 1}));
        }
        return b.gather(cells_[first], second, {b.integer(Type::I32, 0)});
      case Op::Write: return written_[{second, third}] = values_[first];
      default: break;
    }
    Values args;
    for (const uint32_t arg : std::span(term.args).first(info(term.op).arity))
      args.push_back(values_[arg]);
    return b.emit({.op = term.op, .args = std::move(args)}, term.type);
  }

  Values values_;                // by term
  std::vector<uint32_t> cells_;  // their slots
  std::map<std::pair<uint32_t, uint32_t>, Value> written_;
};

}  // namespace

Kernel with_formulas(const Kernel& kernel, std::span<const Term> terms) {
  Kernel computing = without_code(kernel);
  Builder builder(computing);
  FormulaWriter writer(kernel, builder);
  for (const Term& term : terms) writer.add(term);
  computing.body.yields = writer.copy_block(kernel.body);
  if (const auto& reduction = kernel.reduction)
    computing.reduction = reduction->with(writer.detached_copy(reduction->combine));
  return computing;
}

}  // namespace freshet::ir
