#include "ir/passes/decide.h"

#include <algorithm>

#include "ir/rewriter.h"

namespace freshet::ir {
namespace {

class TestDecider : public Rewriter {
 public:
  TestDecider(const Kernel& source, Builder& builder, const DecidedTests& tests, const Walls& walls)
      : Rewriter(source, builder), tests_(tests), walls_(walls) {}

 protected:
  Values rewrite(const Instr& instr) override {
    const uint32_t id = instr.results.empty() ? 0 : instr.result().id;
    if (tests_.contains(id)) return {builder().boolean(tests_.at(id))};
    return walls_.contains(id) ? Values{walls_.at(id).test(builder())} : copy(instr, instr.slot);
  }

 private:
  const DecidedTests& tests_;
  const Walls& walls_;
};

}  // namespace

DecidedTests find_decided_tests(const Kernel& kernel, const CallFacts& call, ScalarSet steady,
                                ScalarSet& rests_on) {
  VariableBox space{};
  std::ranges::transform(call.space, space.begin(), Interval::below);
  const std::vector<const Instr*> made_by = definitions(kernel);
  BoxEvaluator evaluator(kernel, made_by, call, {}, space);
  DecidedTests tests;
  walk(kernel.body, [&](const Instr& instr) {
    if (instr.op < Op::Eq || instr.op > Op::Le || !is_integer(instr.args[0].type)) return;
    const BoxEvaluator::Known answer = evaluator.evaluate(instr.result());
    if (!answer.bits || (answer.scalars & ~steady) != 0) return;
    tests[instr.result().id] = *answer.bits != 0;
    rests_on |= answer.scalars;
  });
  return tests;
}

Kernel decide(const Kernel& kernel, const DecidedTests& tests, const Walls& walls) {
  Kernel decided = without_code(kernel);
  Builder builder(decided);
  TestDecider(kernel, builder, tests, walls).copy_block(kernel.body);
  return decided;
}

}  // namespace freshet::ir
