#include "ir/analysis/accesses.h"

#include <algorithm>
#include <utility>

#include "ir/analysis/fit.h"

namespace freshet::ir {
namespace {

using Known = BoxEvaluator::Known;

constexpr int kMaxBoxesTried = 400;  // for one index
constexpr int64_t kMaxKnownTrips = int64_t{1} << 30;

VariableBox whole_space(const CallFacts& call) {
  VariableBox box{};
  std::ranges::transform(call.space, box.begin(), Interval::below);
  return box;
}

bool is_factored(const CallFacts& call, const Extents& operand) {
  return call.is_flat && call.factors_operands && operand[0] == Shape{call.space}.count() &&
         Shape{operand}.count() == operand[0];
}

bool divides(Op op) { return op == Op::Div || op == Op::Rem || op == Op::Shr || op == Op::And; }

// What such an operation divides by, if that is a number.
int64_t divisor_in(Op op, const Known& operand) {
  const int64_t number = operand.linear ? operand.linear->constant().value_or(0) : 0;
  if (op == Op::Shr) return number > 0 && number < 32 ? int64_t{1} << number : 0;
  return op == Op::And ? number + 1 : number;
}

}  // namespace

// Cuts the instances and trips that reach one gather into boxes in which an index is a line.
class Accesses::Partition {
 public:
  Partition(const Accesses& accesses, const GatherSite& site, const CallFacts& call, Guards guards,
            ScalarSet& rests_on)
      : accesses_(accesses),
        site_(site),
        call_(call),
        rests_on_(rests_on),
        all_(whole_space(call)) {
    if (guards == Guards::Heeded) guards_ = site.guards;
    for (uint32_t depth = 0; depth < std::min<size_t>(site.loops.size(), kMaxCounters); depth++) {
      const auto loops = std::span(site.loops).first(depth + 1);
      const std::optional<int64_t> trips = accesses.trips(loops, call, rests_on);
      if (!trips) break;
      loops_ = loops;
      all_[kMaxRank + depth] = {0,
                                std::max<int64_t>(*trips - (site.is_past_exit[depth] ? 1 : 0), 0)};
    }
  }

  // Nothing if the index is not known everywhere.
  std::optional<std::vector<IndexPiece>> pieces(uint32_t axis, const Extents& operand) {
    std::vector<IndexPiece> found;
    std::vector<VariableBox> pending = {all_};
    for (int tried = 0; !pending.empty(); tried++) {
      if (tried == kMaxBoxesTried) return std::nullopt;
      VariableBox box = pending.back();
      pending.pop_back();
      BoxEvaluator evaluator(accesses_.kernel_, accesses_.definitions_, call_, loops_, box);
      if (is_skipped(evaluator)) continue;
      const LinearAlgebra::Result index = index_along(axis, operand, evaluator);
      if (const auto& split = evaluator.algebra().split()) {
        pending.push_back(box);
        pending.back()[split->variable].low = split->at;
        box[split->variable].high = split->at - 1;
        pending.push_back(box);
      } else if (index) {
        found.push_back({box, *index});
      } else {
        return std::nullopt;
      }
    }
    return found;
  }

 private:
  bool is_skipped(BoxEvaluator& evaluator) {
    for (const Guard& guard : guards_) {
      const Known condition = evaluator.evaluate(guard.condition);
      if (!condition.bits || (*condition.bits != 0) == guard.holds) continue;
      rests_on_ |= condition.scalars;
      return true;
    }
    return false;
  }

  LinearAlgebra::Result index_along(uint32_t axis, const Extents& operand,
                                    BoxEvaluator& evaluator) {
    const bool is_flat = is_factored(call_, operand);
    const Values& indices = site_.gather->args;
    if (!is_flat && axis >= indices.size()) return Linear::of(0);
    const Known index = evaluator.evaluate(indices[is_flat ? 0 : axis]);
    rests_on_ |= index.scalars;
    if (!is_flat) return index.linear;
    LinearAlgebra& algebra = evaluator.algebra();
    LinearAlgebra::Result rest =
        algebra.least(algebra.greatest(index.linear, Linear::of(0)), Linear::of(operand[0] - 1));
    for (uint32_t faster = 0; faster < axis; faster++)
      rest = algebra.quotient(rest, call_.space[faster]);
    return algebra.remainder(rest, call_.space[axis]);
  }

  const Accesses& accesses_;
  const GatherSite& site_;
  const CallFacts& call_;
  ScalarSet& rests_on_;
  VariableBox all_;
  std::span<const Guard> guards_;
  std::span<const Instr* const> loops_;  // the outer ones, as far as their trips are known
};

Accesses::Accesses(const Kernel& kernel) : kernel_(kernel), definitions_(definitions(kernel)) {
  GatherSite around;
  find_sites(kernel.body, around);
}

void Accesses::find_sites(const Block& block, GatherSite& around) {
  for (const Instr& instr : block.instrs) {
    if (instr.op == Op::Gather) {
      sites_.emplace_back(around).gather = &instr;
    } else if (instr.op == Op::Exit) {
      around.is_past_exit.back() = true;
    } else if (instr.op == Op::Loop) {
      around.loops.push_back(&instr);
      around.is_past_exit.push_back(false);
      find_sites(instr.blocks[0], around);
      around.loops.pop_back();
      around.is_past_exit.pop_back();
    } else if (instr.op == Op::If) {
      for (const bool holds : {true, false}) {
        around.guards.push_back({instr.args[0], holds});
        find_sites(instr.blocks[holds ? 0 : 1], around);
        around.guards.pop_back();
      }
    }
  }
}

AccessMap Accesses::map_of(size_t number, const CallFacts& call, Guards guards,
                           ScalarSet& rests_on) const {
  const GatherSite& site = sites_[number];
  const Extents& operand = call.operands[kernel_.params[site.gather->slot].binding];
  AccessMap map = AccessMap::unknown(call.space, is_factored(call, operand) ? call.space : operand);
  Partition partition(*this, site, call, guards, rests_on);
  for (uint32_t axis = 0; axis < kMaxRank; axis++) {
    if (map.operand[axis] == 1) {
      if (call.space[axis] == 1) map.subscripts[axis] = Subscript::shift(axis, 0);
    } else if (const auto pieces = partition.pieces(axis, operand)) {
      map.subscripts[axis] = fit_subscript(*pieces, axis, map.operand[axis]);
    }
  }
  return map;
}

// The trips are narrowed from above until no instance leaves in any of them.
std::optional<int64_t> Accesses::trips(std::span<const Instr* const> loops, const CallFacts& call,
                                       ScalarSet& rests_on) const {
  VariableBox box = whole_space(call);
  for (uint32_t depth = 0; depth + 1 < loops.size(); depth++) {
    const std::optional<int64_t> outer = trips(loops.first(depth + 1), call, rests_on);
    if (!outer) return std::nullopt;
    box[kMaxRank + depth] = {0, *outer};
  }
  const uint32_t counter = kMaxRank + loops.size() - 1;
  const Instr& exit = *std::ranges::find(loops.back()->blocks[0].instrs, Op::Exit, &Instr::op);
  std::optional<LinearAlgebra::Split> split;
  const auto leaves_in = [&](Interval some) {
    box[counter] = some;
    BoxEvaluator evaluator(kernel_, definitions_, call, loops, box);
    const Known leaves = evaluator.evaluate(exit.args[0]);
    split = evaluator.algebra().split();
    rests_on |= leaves.scalars;
    return leaves.bits;
  };
  if (const auto at_once = leaves_in({0, 0}); at_once != 0) {
    return at_once ? std::optional(0) : std::nullopt;
  }
  int64_t count = kMaxKnownTrips;
  while (leaves_in(Interval::below(count)) != 0) {
    count = split && split->variable == counter ? split->at : count / 2;
  }
  return leaves_in(Interval::of(count)) == 1 ? std::optional(count) : std::nullopt;
}

std::vector<int64_t> Accesses::divisors(const CallFacts& call, ScalarSet& rests_on) const {
  BoxEvaluator evaluator(kernel_, definitions_, call, {}, whole_space(call));
  std::vector<int64_t> found;
  walk(kernel_.body, [&](const Instr& instr) {
    if (!divides(instr.op) || !is_integer(instr.result().type)) return;
    const Known dividend = evaluator.evaluate(instr.args[0]);
    if (!dividend.linear || dividend.linear->slopes[0] != 1) return;
    const Known operand = evaluator.evaluate(instr.args[1]);
    const int64_t divisor = divisor_in(instr.op, operand);
    if (divisor < 2 || divisor > call.space[0] / dividend.linear->divisor) return;
    found.push_back(divisor * dividend.linear->divisor);
    rests_on |= operand.scalars;
  });
  return found;
}

std::vector<Coordinate> Accesses::coordinates(const CallFacts& call, ScalarSet& rests_on) const {
  BoxEvaluator evaluator(kernel_, definitions_, call, {}, whole_space(call));
  std::vector<Coordinate> found;
  walk(kernel_.body, [&](const Instr& instr) {
    if (info(instr.op).effect != Effect::None || !is_integer(instr.result().type)) return;
    const Known known = evaluator.evaluate(instr.result());
    if (!known.linear || known.linear->is_level() || known.linear->offsets != Interval{}) return;
    for (uint32_t axis = 0; axis < kMaxRank; axis++) {
      if (!known.linear->is_parallel_to(evaluator.algebra().variable(axis))) continue;
      found.push_back({instr.result().id, axis});
      rests_on |= known.scalars;
    }
  });
  return found;
}

}  // namespace freshet::ir
