#include "ir/passes/privatise.h"

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "ir/analysis/operands.h"
#include "ir/implied.h"
#include "ir/rewriter.h"

namespace freshet::ir {
namespace {

class Privatiser : public Rewriter {
 public:
  Privatiser(const Kernel& source, Builder& builder, std::span<const uint32_t> slots,
             const UpdateCopy& update_copy)
      : Rewriter(source, builder), b_(builder), slots_(slots), update_copy_(update_copy) {
    find_runs(source.body);
  }

 protected:
  Values rewrite(const Instr& instr) override {
    if (is_update(instr)) {
      update(instr, {});
    } else if (is_range_check(instr)) {
      for (const Instr& inner : instr.blocks[0].instrs) {
        inner.op == Op::ScatterAtomic ? update(inner, instr.args[0])
                                      : bind(inner.results, copy(inner, inner.slot));
      }
      unreported_.push_back(&instr);
      if (!followed_.contains(&instr)) report();
    } else {
      return copy(instr, instr.slot);
    }
    return {};
  }

 private:
  bool is_update(const Instr& instr) const {
    return instr.op == Op::ScatterAtomic && std::ranges::count(slots_, instr.slot) > 0;
  }

  // Checks in a row share one test of whether any has failed, if all that follows is a report.
  void find_runs(const Block& block) {
    const auto is_own_effect = [](const Instr& instr) {
      return !is_pure(instr.op) && (instr.op != Op::Scatter || instr.bits != kImplied);
    };
    const Instr* last = nullptr;
    for (const Instr& instr : block.instrs) {
      for (const Block& nested : instr.blocks) find_runs(nested);
      if (is_pure(instr.op)) continue;
      const bool reports =
          is_range_check(instr) && std::ranges::none_of(instr.blocks[1].instrs, is_own_effect);
      if (last != nullptr && reports) followed_.insert(last);
      last = reports ? &instr : nullptr;
    }
  }

  void report() {
    const std::vector<const Instr*> checks = std::exchange(unreported_, {});
    Value all_hold = b_.boolean(true);
    for (const Instr* check : checks)
      all_hold = b_.apply(Op::And, {all_hold, mapped(check->args[0])});
    b_.when(b_.apply(Op::Not, {all_hold}), [&] {
      for (const Instr* check : checks) {
        b_.when(b_.apply(Op::Not, {mapped(check->args[0])}), [&] { copy_block(check->blocks[1]); });
      }
    });
  }

  // An If that nearly always holds, and then does nothing but update copies.
  bool is_range_check(const Instr& branch) const {
    if (branch.op != Op::If || !branch.results.empty()) return false;
    bool checks = false;
    for (const Instr& instr : branch.blocks[0].instrs) {
      if (!is_update(instr) && (!is_pure(instr.op) || instr.op == Op::Gather)) return false;
      for (uint32_t axis = 0; axis < indices_of(instr).size(); axis++)
        checks |= keeps_in_range(branch.args[0], instr, axis);
    }
    return checks;
  }

  // What made a value, but for changes of sign.
  const Instr* origin_of(Value& value) const {
    const Instr* origin = definitions_[value.id];
    while (origin != nullptr && (origin->op == Op::Convert || origin->op == Op::Bitcast) &&
           is_integer(origin->args[0].type) && is_integer(value.type) &&
           size_of(origin->args[0].type) == size_of(value.type)) {
      value = origin->args[0];
      origin = definitions_[value.id];
    }
    return origin;
  }

  bool is_within_extent(Value limit, uint32_t slot, uint32_t axis) const {
    const Instr* origin = origin_of(limit);
    if (origin == nullptr) return false;
    if (origin->op == Op::Extent) return origin->slot == slot && origin->field == axis;
    return origin->op == Op::Min && limit.type == Type::U32 &&
           (is_within_extent(origin->args[0], slot, axis) ||
            is_within_extent(origin->args[1], slot, axis));
  }

  bool keeps_in_range(Value condition, const Instr& access, uint32_t axis) const {
    const Instr* test = condition ? definitions_[condition.id] : nullptr;
    if (test != nullptr && test->op == Op::And) {
      return keeps_in_range(test->args[0], access, axis) ||
             keeps_in_range(test->args[1], access, axis);
    }
    if (test == nullptr || test->op != Op::Lt || test->args[0].type != Type::U32) return false;
    Value tested = test->args[0];
    Value index = indices_of(access)[axis];
    const Instr* a = origin_of(tested);
    const Instr* b = origin_of(index);
    const bool are_equal = tested == index || (a != nullptr && b != nullptr && a->op == Op::Const &&
                                               b->op == Op::Const && a->bits == b->bits);
    return are_equal && is_within_extent(test->args[1], access.slot, axis);
  }

  Value clamped(Value index, Value extent) {
    const Value last = b_.convert(index.type, b_.sub(extent, b_.integer(Type::U32, 1)));
    return b_.apply(Op::Max, {b_.apply(Op::Min, {index, last}), b_.integer(index.type, 0)});
  }

  // Where there is a condition and it fails, the spare cell is updated.
  void update(const Instr& access, Value condition) {
    const std::span<const Value> indices = indices_of(access);
    Value cell = b_.integer(Type::U32, 0);
    Value cells = b_.integer(Type::U32, 1);
    for (uint32_t axis = indices.size(); axis-- > 0;) {
      const Value extent = b_.convert(Type::U32, b_.extent(access.slot, axis));
      Value index = mapped(indices[axis]);
      if (!keeps_in_range(condition, access, axis)) index = clamped(index, extent);
      cell = b_.add(b_.mul(cell, extent), b_.convert(Type::U32, index));
      cells = b_.mul(cells, extent);
    }
    if (condition) cell = b_.select(mapped(condition), cell, cells);
    update_copy_(access, cell, mapped(access.args[0]));
  }

  Builder& b_;
  std::span<const uint32_t> slots_;
  const UpdateCopy& update_copy_;
  std::vector<const Instr*> definitions_ = definitions(source());
  std::unordered_set<const Instr*> followed_;  // checks whose report can wait for the next one's
  std::vector<const Instr*> unreported_;
};

}  // namespace

void privatise(const Kernel& source, Builder& builder, std::span<const uint32_t> slots,
               const UpdateCopy& update_copy) {
  Privatiser(source, builder, slots, update_copy).copy_block(source.body);
}

}  // namespace freshet::ir
