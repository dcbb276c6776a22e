#include "ir/analysis/rare_reads.h"

#include <algorithm>

namespace freshet::ir {
namespace {

class ReadWatcher {
 public:
  explicit ReadWatcher(const Kernel& kernel)
      : choices(kernel.params.size()),
        definitions_(definitions(kernel)),
        is_used_(kernel.params.size()),
        ignores_data_(kernel.value_count) {
    for (const Instr& instr : kernel.body.instrs) visit_top(instr);
    for (const Value value : kernel.body.yields) use(value, std::nullopt);
  }

  std::vector<std::optional<PositionTest>> choices;

 private:
  void visit_top(const Instr& instr) {
    const auto is_known = [&](Value value) { return ignores_data_[value.id]; };
    const bool chooses = (instr.op == Op::Select || instr.op == Op::If) && is_known(instr.args[0]);
    if (!chooses) {
      visit(instr, std::nullopt);
    } else {
      for (const bool outcome : {true, false}) {
        const PositionTest choice{instr.args[0], outcome};
        if (instr.op == Op::If) visit(instr.blocks[outcome ? 0 : 1], choice);
        if (instr.op == Op::Select) use(instr.args[outcome ? 1 : 2], choice);
      }
    }
    if (is_pure(instr.op) && instr.op != Op::Read && instr.op != Op::Gather &&
        instr.op != Op::Neighbour) {
      ignores_data_[instr.result().id] = std::ranges::all_of(instr.args, is_known);
    }
  }

  void visit(const Instr& instr, const std::optional<PositionTest>& choice) {
    for (const Value arg : instr.args) use(arg, choice);
    for (const Block& block : instr.blocks) visit(block, choice);
  }

  void visit(const Block& block, const std::optional<PositionTest>& choice) {
    for (const Instr& instr : block.instrs) visit(instr, choice);
    for (const Value value : block.yields) use(value, choice);
  }

  void use(Value value, const std::optional<PositionTest>& choice) {
    const Instr* origin = definitions_[value.id];
    if (origin == nullptr || origin->op != Op::Read) return;
    std::optional<PositionTest>& known = choices[origin->slot];
    known = !is_used_[origin->slot] || known == choice ? choice : std::nullopt;
    is_used_[origin->slot] = true;
  }

  std::vector<const Instr*> definitions_;
  std::vector<bool> is_used_;       // by parameter
  std::vector<bool> ignores_data_;  // by value
};

}  // namespace

std::vector<std::optional<PositionTest>> rare_reads(const Kernel& kernel) {
  return ReadWatcher(kernel).choices;
}

}  // namespace freshet::ir
