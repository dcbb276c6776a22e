#include "backend/gpu/schedule/shortcuts.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <unordered_set>

#include "ir/analysis/operands.h"
#include "ir/rewriter.h"

namespace freshet::backend::gpu::schedule {
namespace {

using ir::Instr;
using ir::Op;
using ir::Type;
using ir::Value;
using ir::Values;
using Instrs = std::span<const Instr>;

constexpr uint32_t kExponentBias = 127;
constexpr uint32_t kFractionBits = 23;
constexpr uint32_t kQuotientExponent = 60;
constexpr uint32_t kRootExponent = 100;
// A run's inputs stay in registers until its test, beside its results.
constexpr size_t kMaxRunResults = 24;

bool has_shortcut(const Instr& instr) {
  return (instr.op == Op::Div || instr.op == Op::Sqrt) && instr.result().type == Type::F32;
}

bool can_repeat(const Instr& outer) {
  return !any_within(outer, [](const Instr& instr) {
    const bool is_nested_shortcut = instr.op == Op::If && any_within(instr, has_shortcut);
    return is_nested_shortcut ||
           (instr.op != Op::If && info(instr.op).effect > ir::Effect::Observes);
  });
}

class Shortcutter : public ir::Rewriter {
 public:
  using Rewriter::Rewriter;

  Values run(const ir::Block& block, bool is_in_loop) {
    for (Instrs rest = block.instrs; !rest.empty();) {
      const size_t length = std::ranges::find_if_not(rest, can_repeat) - rest.begin();
      const Instrs run = rest.first(std::max<size_t>(length, 1));
      rest = rest.subspan(run.size());
      if (length == 0) {
        bind(run[0].results, copy_control(run[0], is_in_loop));
        continue;
      }
      const bool may_gain = is_in_loop && std::ranges::count_if(run, has_shortcut) > 1;
      const Values results = may_gain ? results_of(run, rest, block) : Values();
      if (may_gain && results.size() <= kMaxRunResults) {
        take_short_way(run, results);
      } else {
        copy_all(run);
      }
    }
    return mapped(block.yields);
  }

 private:
  Values copy_control(const Instr& instr, bool is_in_loop) {
    Instr twin{instr.op, instr.slot, instr.field, instr.bits, mapped(instr.args)};
    for (const ir::Block& block : instr.blocks) {
      ir::Block& inner = twin.blocks.emplace_back();
      for (Value param : block.params)
        inner.params.push_back(builder().kernel().new_value(param.type));
      bind(block.params, inner.params);
      builder().inside(inner,
                       [&] { inner.yields = run(block, is_in_loop || instr.op == Op::Loop); });
    }
    return builder().emit(std::move(twin), ir::types_of(instr.results));
  }

  void copy_all(Instrs run) {
    for (const Instr& instr : run) bind(instr.results, copy(instr, instr.slot));
  }

  // The values that later code uses, and that a shortcut could have spoilt.
  static Values results_of(Instrs run, Instrs rest, const ir::Block& block) {
    std::unordered_set<uint32_t> used;
    for (Value value : block.yields) used.insert(value.id);
    for (const Instr& instr : rest) {
      for (Value value : operands_within(instr)) used.insert(value.id);
    }
    std::unordered_set<uint32_t> spoilt;
    Values results;
    for (const Instr& instr : run) {
      const auto is_spoilt = [&](Value value) { return spoilt.contains(value.id); };
      if (!has_shortcut(instr) && std::ranges::none_of(operands_within(instr), is_spoilt)) continue;
      for (Value result : instr.results) {
        spoilt.insert(result.id);
        if (used.contains(result.id)) results.push_back(result);
      }
    }
    return results;
  }

  void take_short_way(Instrs run, const Values& results) {
    ir::Builder& code = builder();
    excesses_ = {};
    roots_.clear();
    for (const Instr& instr : run) {
      bind(instr.results, has_shortcut(instr) ? Values{shortened(instr)} : copy(instr, instr.slot));
    }
    Value fails = code.boolean(false);
    for (const Excess& excess : excesses_) {
      if (!excess.most) continue;
      fails = code.apply(Op::Or,
                         {fails, code.less(code.integer(Type::U32, excess.allowed), excess.most)});
    }
    Values quick = mapped(results);
    std::vector<Values> all_quick;
    for (const Instr& instr : run) all_quick.push_back(mapped(instr.results));
    const auto long_way = [&] {
      copy_all(run);
      return mapped(results);
    };
    const Values exact = code.branch(fails, long_way, [&] { return quick; });
    for (size_t i = 0; i < run.size(); i++) bind(run[i].results, all_quick[i]);
    bind(results, exact);
  }

  Value shortened(const Instr& instr) {
    const bool is_reciprocal = instr.op == Op::Div && constant_of(instr.args[0], definitions_) == 1;
    if (instr.op == Op::Sqrt) {
      require_moderate(instr.args[0], kRootExponent, false);
      roots_.insert(instr.result().id);
    } else {
      const uint32_t exponent = is_reciprocal ? kRootExponent : kQuotientExponent;
      for (Value operand : instr.args) {
        if (!is_known_moderate(operand)) require_moderate(operand, exponent, true);
      }
    }
    const Shortcut shortcut = is_reciprocal ? Shortcut::Reciprocal : Shortcut::Moderate;
    return builder().emit(
        {.op = instr.op, .bits = static_cast<uint64_t>(shortcut), .args = mapped(instr.args)},
        Type::F32);
  }

  // A root that this run has tested is moderate.
  bool is_known_moderate(Value operand) const {
    if (const std::optional<double> number = constant_of(operand, definitions_)) {
      return std::isnormal(*number) && std::abs(std::ilogb(*number)) < int{kQuotientExponent};
    }
    return roots_.contains(operand.id);
  }

  // Bits below the least wrap round, so one maximum tests both ends. A shift drops the sign.
  void require_moderate(Value operand, uint32_t exponent, bool takes_either_sign) {
    ir::Builder& code = builder();
    const uint32_t shift = takes_either_sign ? 1 : 0;
    const auto number = [&](uint32_t value) { return code.integer(Type::U32, value); };
    const Value bits =
        code.apply(Op::Shl, {code.bitcast(Type::U32, mapped(operand)), number(shift)});
    const Value over =
        code.sub(bits, number((kExponentBias - exponent) << (kFractionBits + shift)));
    Excess& excess = excesses_[shift + (exponent == kQuotientExponent ? 1 : 0)];
    excess.most = excess.most ? code.apply(Op::Max, {excess.most, over}) : over;
    excess.allowed = 2 * exponent << (kFractionBits + shift);
  }

  // Over the least moderate bits.
  struct Excess {
    Value most;
    uint32_t allowed = 0;
  };

  std::vector<const Instr*> definitions_ = ir::definitions(source());
  std::array<Excess, 3> excesses_;      // of roots, reciprocals and other quotients
  std::unordered_set<uint32_t> roots_;  // of the current run
};

}  // namespace

ThreadKernel with_shortcuts(ThreadKernel threads, const Limits& limits) {
  if (!limits.is_nvidia || threads.code.float_mode == ir::FloatMode::Fast ||
      std::ranges::none_of(threads.code.body.instrs, [](const Instr& instr) {
        return !instr.blocks.empty() && any_within(instr, has_shortcut);
      })) {
    return threads;
  }
  ir::Kernel code = ir::without_code(threads.code);
  ir::Builder builder(code);
  Shortcutter(threads.code, builder).run(threads.code.body, false);
  threads.code = std::move(code);
  return threads;
}

}  // namespace freshet::backend::gpu::schedule
