#include "ir/lower/conditional_updates.h"

#include <algorithm>
#include <ranges>

#include "ir/analysis/operands.h"
#include "ir/builder.h"
#include "ir/lower/subscripts.h"

namespace freshet::ir::lowering {
namespace {

bool writes_field_of(const Instr& store, const Instr& instr) {
  return any_within(instr, [&](const Instr& inner) {
    return (inner.op == Op::Scatter || inner.op == Op::ScatterAtomic) && inner.slot == store.slot &&
           inner.field == store.field;
  });
}

class UpdateRestater {
 public:
  UpdateRestater(const Kernel& source, Builder& builder, uint32_t rank)
      : subscripts_(source), definitions_(definitions(source)), builder_(builder), rank_(rank) {}

  void restate(Block& block) {
    std::vector<Instr>& instrs = block.instrs;
    for (size_t i = 0; i < instrs.size(); i++) {
      for (Block& nested : instrs[i].blocks) restate(nested);
      if (instrs[i].op != Op::If) continue;
      const std::span before(instrs.data(), i);
      if (i + 1 < instrs.size() && sink_store(instrs[i + 1], instrs[i], before))
        instrs.erase(instrs.begin() + static_cast<ptrdiff_t>(i) + 1);
      for (const size_t arm : {0, 1}) make_extreme(instrs[i], arm, before);
    }
  }

 private:
  bool may_collide(const Instr& instr) const {
    return instr.op == Op::Scatter && !subscripts_.tell_apart(instr, rank_);
  }

  // Whether these instructions read the value from the store's element, and leave it there.
  bool is_held(Value value, const Instr& store, std::span<const Instr> instrs) const {
    for (const Instr& instr : std::views::reverse(instrs)) {
      if (writes_field_of(store, instr)) return false;
      if (instr.op != Op::ScatterRead || instr.result() != value) continue;
      return instr.slot == store.slot && instr.field == store.field &&
             subscripts_.are_equal(instr.args, indices_of(store));
    }
    return false;
  }

  // Moves a store of the branch's result into one arm, if the other would change nothing.
  bool sink_store(const Instr& store, Instr& branch, std::span<const Instr> before) const {
    if (!may_collide(store) || branch.results != Values{store.args[0]} ||
        std::ranges::count(indices_of(store), branch.result()) > 0 ||
        writes_field_of(store, branch)) {
      return false;
    }
    for (const size_t arm : {0, 1}) {
      const Block& idle = branch.blocks[arm];
      if (!is_held(idle.yields[0], store, idle.instrs) && !is_held(idle.yields[0], store, before))
        continue;
      Block& other = branch.blocks[1 - arm];
      other.instrs.emplace_back(store).args[0] = other.yields[0];
      return true;
    }
    return false;
  }

  // Narrow integers are compared as ints, in the same order.
  Value unpromoted(Value value) const {
    const Instr* made = definitions_[value.id];
    const bool is_promoted = made != nullptr && made->op == Op::Convert &&
                             value.type == Type::I32 &&
                             size_of(made->args[0].type) < size_of(value.type);
    return is_promoted ? made->args[0] : value;
  }

  // Min or Max, if the arm runs only when the store would move its element that way.
  std::optional<Op> direction_of(const Instr& store, const Instr& test, size_t arm,
                                 std::span<const Instr> before) const {
    for (const size_t side : {0, 1}) {
      const Value rival = unpromoted(test.args[1 - side]);
      if (is_held(unpromoted(test.args[side]), store, before) && rival.type != Type::Bool &&
          subscripts_.are_equal({&rival, 1}, {store.args.data(), 1})) {
        return side == arm ? Op::Max : Op::Min;
      }
    }
    return std::nullopt;
  }

  void make_extreme(Instr& branch, size_t arm, std::span<const Instr> before) {
    const Instr* test = definitions_[branch.args[0].id];
    if (test == nullptr || (test->op != Op::Lt && test->op != Op::Le)) return;
    std::vector<Instr>& instrs = branch.blocks[arm].instrs;
    for (auto store = instrs.begin(); store != instrs.end(); ++store) {
      const auto comes_first = [&](const Instr& earlier) {
        return writes_field_of(*store, earlier);
      };
      if (!may_collide(*store) || std::any_of(instrs.begin(), store, comes_first)) continue;
      const std::optional<Op> direction = direction_of(*store, *test, arm, before);
      if (!direction) continue;
      const Block update = as_update(*store, *direction, arm == 1);
      instrs.insert(instrs.erase(store), update.instrs.begin(), update.instrs.end());
      return;
    }
  }

  Block as_update(const Instr& store, Op direction, bool test_has_failed) {
    Builder& b = builder_;
    const Value value = store.args[0];
    const Values indices(store.args.begin() + 1, store.args.end());
    const auto storing = [&](Value stored) {
      b.scatter(store.slot, store.field, stored, indices);
      return Values{};
    };
    const auto updating = [&] {
      const Instr read{
          .op = Op::ScatterRead, .slot = store.slot, .field = store.field, .args = indices};
      return storing(b.apply(direction, {b.emit(read, value.type), value}));
    };
    Block update;
    b.set_location(store.location);
    b.inside(update, [&] {
      // A NaN fails any test, and is then stored, though Min and Max would pass it over.
      if (test_has_failed && is_float(value.type)) {
        b.branch(b.apply(Op::Eq, {value, value}), updating, [&] { return storing(value); });
      } else {
        updating();
      }
    });
    return update;
  }

  Subscripts subscripts_;
  std::vector<const Instr*> definitions_;
  Builder& builder_;
  uint32_t rank_;
};

}  // namespace

void restate_conditional_updates(Kernel& kernel, uint32_t rank) {
  const Kernel source = kernel;
  Builder builder(kernel);
  UpdateRestater(source, builder, rank).restate(kernel.body);
}

}  // namespace freshet::ir::lowering
