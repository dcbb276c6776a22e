#include "ir/analysis/terms.h"

#include <algorithm>

namespace freshet::ir {
namespace {

constexpr uint32_t kDearOperation = 10;  // from this cost on, one is worth handing over by itself

class TermFinder {
 public:
  TermFinder(const CountedLoop& loop, Terms::Reach reach, Terms& terms)
      : loop_(loop), reach_(reach), terms_(terms), kinds_(loop.definitions().size()) {
    for (Value param : loop.body().params) {
      kinds_[param.id] = loop.induction(param) != nullptr ? Kind::Cheap : Kind::Fold;
    }
    classify(loop.body(), false);
  }

  void follow_fold(Value value) {
    const Instr* origin = loop_.definitions()[value.id];
    if (loop_.is_invariant(value) || origin == nullptr || !in_fold_.insert(value.id).second) return;
    const bool is_within_reach = reach_ == Terms::Reach::Everything || origin->op == Op::Gather;
    if (kinds_[value.id] == Kind::Dear && is_within_reach) {
      terms_.handed.push_back(value);
      return follow_term(value);
    }
    terms_.fold_cost += info(origin->op).cost;
    for (Value operand : operands_behind(*origin, value)) follow_fold(operand);
  }

 private:
  // A value is of the last kind that any of its operands is. The fold recomputes cheap terms.
  enum class Kind : uint8_t { Cheap, Dear, Fold };

  void classify(const Block& block, bool fold_decides) {
    for (const Instr& instr : block.instrs) {
      for (const Block& arm : instr.blocks) {
        classify(arm, fold_decides || kinds_[instr.args[0].id] == Kind::Fold);
      }
      for (Value result : instr.results) {
        if (loop_.is_invariant(result)) continue;
        Kind kind = info(instr.op).cost >= kDearOperation ? Kind::Dear : Kind::Cheap;
        for (Value operand : operands_behind(instr, result)) {
          kind = std::max(kind, kinds_[operand.id]);
        }
        kinds_[result.id] = fold_decides || instr.op == Op::Read ? Kind::Fold : kind;
      }
    }
  }

  void follow_term(Value value) {
    if (!in_terms_.insert(value.id).second) return;
    if (loop_.is_invariant(value)) return terms_.context.push_back(value);
    if (const Induction* induction = loop_.induction(value)) {
      return terms_.inductions.push_back(*induction);
    }
    const Instr& origin = *loop_.definitions()[value.id];
    terms_.cost += info(origin.op).cost;
    if (origin.op == Op::Gather) terms_.gathers.push_back(&origin);
    for (Value operand : operands_behind(origin, value)) follow_term(operand);
  }

  const CountedLoop& loop_;
  Terms::Reach reach_;
  Terms& terms_;
  std::vector<Kind> kinds_;
  std::unordered_set<uint32_t> in_fold_;
  std::unordered_set<uint32_t> in_terms_;
};

}  // namespace

Terms::Terms(const CountedLoop& loop, Reach reach) {
  TermFinder finder(loop, reach, *this);
  for (Value next : loop.body().yields) finder.follow_fold(next);
  // The fields of one element then lie side by side.
  std::ranges::sort(handed, {}, &Value::id);
}

Values operands_behind(const Instr& origin, Value result) {
  if (origin.op != Op::If) return origin.args;
  const size_t place = std::ranges::find(origin.results, result) - origin.results.begin();
  return {origin.args[0], origin.blocks[0].yields[place], origin.blocks[1].yields[place]};
}

}  // namespace freshet::ir
