#include "backend/gpu/schedule/reuse/expose.h"

#include <algorithm>
#include <cmath>
#include <unordered_map>
#include <unordered_set>

#include "backend/gpu/schedule/reuse/sharing.h"
#include "ir/evaluate.h"
#include "ir/rewriter.h"
#include "ir/simplify.h"

namespace freshet::backend::gpu::schedule::reuse {
namespace {

using ir::Instr;
using ir::Op;
using ir::Type;
using ir::Value;
using ir::Values;

// A float holds every quarter up to twice this.
constexpr uint32_t kMaxExact = 1 << 21;
constexpr size_t kMaxSpeculatedGathers = 8;
constexpr uint32_t kMaxGuardedCost = 100;
constexpr double kMostTiny = 1e-3;

class Exposer : public ir::Rewriter {
 public:
  Exposer(const ir::Kernel& source, ir::Builder& builder)
      : Rewriter(source, builder), sharing_(source) {}

  bool needs_exact_positions() const { return needs_exact_positions_; }

 private:
  // Exactly a position plus a number of quarters.
  struct Shifted {
    Value position;
    double shift;
  };

  Values rewrite(const Instr& instr) override {
    if (instr.op == Op::If && guards_division(instr)) return run_both_arms(instr);
    if (instr.op == Op::If && sharing_.parting_axes(instr) != 0) speculate(instr);
    if (instr.op == Op::Convert && instr.result().type == Type::I32) {
      const auto index = shifted_.find(instr.args[0].id);
      if (index != shifted_.end() && index->second.shift == std::floor(index->second.shift)) {
        needs_exact_positions_ = true;
        const Value shift = builder().real(Type::I32, index->second.shift);
        return {builder().add(mapped(index->second.position), shift)};
      }
    }
    if (const std::optional<Shifted> shifted = shifted_by(instr)) {
      shifted_.emplace(instr.result().id, *shifted);
    }
    return copy(instr, instr.slot);
  }

  std::optional<Shifted> shifted_by(const Instr& instr) const {
    if (instr.op == Op::Position || instr.op == Op::InputPosition) return {{instr.result(), 0}};
    const auto operand = instr.args.empty() ? shifted_.end() : shifted_.find(instr.args[0].id);
    if (operand == shifted_.end()) return std::nullopt;
    const auto [position, shift] = operand->second;
    if (instr.op == Op::Floor) return {{position, std::floor(shift)}};
    if (instr.op == Op::Convert) {
      const Type type = instr.result().type;
      const bool is_exact = is_float(type) || (size_of(type) >= 4 && shift == 0);
      return is_exact ? std::optional(operand->second) : std::nullopt;
    }
    if (instr.op != Op::Add && instr.op != Op::Sub) return std::nullopt;
    const Instr* addend = sharing_.definition(instr.args[1]);
    const Type type = instr.result().type;
    if (addend == nullptr || addend->op != Op::Const || !is_float(type)) return std::nullopt;
    const double amount = ir::as_real(type, addend->bits);
    const double sum = instr.op == Op::Add ? shift + amount : shift - amount;
    if (std::abs(sum) > kMaxExact || 4 * amount != std::floor(4 * amount)) return std::nullopt;
    return {{position, sum}};
  }

  // As `if (j != i)` or `if (r > 0)` does, and so is nearly always taken.
  bool guards_division(const Instr& branch) const {
    const Instr* test = sharing_.definition(branch.args[0]);
    while (test != nullptr && test->op == Op::Not) test = sharing_.definition(test->args[0]);
    if (test == nullptr || test->op < Op::Eq || test->op > Op::Le) return false;
    const auto is_tiny = [&](Value value) {
      const Instr* origin = sharing_.definition(value);
      return origin != nullptr && origin->op == Op::Const && is_float(value.type) &&
             std::abs(ir::as_real(value.type, origin->bits)) <= kMostTiny;
    };
    uint32_t cost = 0;
    bool is_speculable = true;
    bool divides = false;
    bool takes_tested = false;
    walk_from(branch, [&](const Instr& instr) {
      cost += instr.op == Op::Gather ? 1 : info(instr.op).cost;
      is_speculable &= is_pure(instr.op) || &instr == &branch;
      if ((instr.op != Op::Div && instr.op != Op::Sqrt) || instr.result().type != Type::F32) return;
      divides = true;
      takes_tested |= std::ranges::count(test->args, instr.args.back()) > 0;
    });
    const bool skips_itself =
        test->op <= Op::Ne &&
        std::ranges::any_of(test->args,
                            [&](Value side) {
                              const Instr* origin = sharing_.definition(side);
                              return origin != nullptr && origin->op == Op::Position;
                            }) &&
        std::ranges::any_of(test->args, [&](Value side) { return !sharing_.definition(side); });
    return is_speculable && divides && cost <= kMaxGuardedCost &&
           (skips_itself || (takes_tested && std::ranges::any_of(test->args, is_tiny)));
  }

  Values run_both_arms(const Instr& branch) {
    Values results = copy_block(branch.blocks[0]);
    const Values others = copy_block(branch.blocks[1]);
    for (size_t i = 0; i < results.size(); i++) {
      results[i] = builder().select(mapped(branch.args[0]), results[i], others[i]);
    }
    return results;
  }

  // Copies gathers to before the branch, where simplification finds them for those inside.
  void speculate(const Instr& branch) {
    std::vector<const Instr*> gathers;
    std::unordered_set<uint32_t> pending;
    bool has_loop = false;
    for (const ir::Block& arm : branch.blocks) {
      ir::walk(arm, [&](const Instr& instr) {
        for (Value result : instr.results) pending.insert(result.id);
        has_loop |= instr.op == Op::Loop;
        if (instr.op == Op::Gather) gathers.push_back(&instr);
      });
    }
    if (has_loop || gathers.size() > kMaxSpeculatedGathers) return;
    for (const Instr* gather : gathers) {
      if (may_be_shared(*gather)) copy_early(gather->result(), pending);
    }
  }

  bool may_be_shared(const Instr& gather) const {
    return sharing_.axes(gather.result()) != kTileAxes ||
           sharing_.is_consecutive(gather.args[0], 0);
  }

  // Returns whether the value is now available.
  bool copy_early(Value value, std::unordered_set<uint32_t>& pending) {
    if (!pending.contains(value.id)) return true;
    const Instr& origin = *sharing_.definition(value);
    const auto is_available = [&](Value arg) { return copy_early(arg, pending); };
    if (!is_pure(origin.op) || !std::ranges::all_of(origin.args, is_available)) return false;
    bind(origin.results, rewrite(origin));
    pending.erase(value.id);
    return true;
  }

  Sharing sharing_;
  std::unordered_map<uint32_t, Shifted> shifted_;
  bool needs_exact_positions_ = false;
};

}  // namespace

Exposed expose(const ir::Kernel& kernel) {
  ir::Kernel exposed = ir::without_code(kernel);
  ir::Builder builder(exposed);
  Exposer exposer(kernel, builder);
  exposer.copy_block(kernel.body);
  return {ir::simplify(exposed), exposer.needs_exact_positions() ? kMaxExact : UINT32_MAX};
}

}  // namespace freshet::backend::gpu::schedule::reuse
