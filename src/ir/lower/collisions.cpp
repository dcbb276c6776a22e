#include "ir/lower/collisions.h"

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <tuple>

#include "ir/analysis/operands.h"
#include "ir/builder.h"

namespace freshet::ir::lowering {
namespace {

// What each value is computed from.
class Origins {
 public:
  explicit Origins(const Kernel& kernel) : origins_(kernel.value_count) {
    while (spread(kernel.body)) {
    }
  }

  bool follows_position_alone(Value value) const { return origins_[value.id] == kPosition; }

 private:
  static constexpr uint8_t kPosition = 1;
  static constexpr uint8_t kData = 2;

  bool add(Value to, uint8_t origins) {
    const bool is_new = (origins & ~origins_[to.id]) != 0;
    origins_[to.id] |= origins;
    return is_new;
  }

  bool add(const Values& to, std::span<const Value> from) {
    bool has_changed = false;
    for (size_t i = 0; i < to.size(); i++) has_changed |= add(to[i], origins_[from[i].id]);
    return has_changed;
  }

  bool spread(const Block& block) {
    bool has_changed = false;
    for (const Instr& instr : block.instrs) {
      for (const Block& nested : instr.blocks) {
        has_changed |= spread(nested);
        if (instr.op == Op::If) has_changed |= add(instr.results, nested.yields);
        if (instr.op != Op::Loop) continue;
        has_changed |= add(nested.params, instr.args);
        has_changed |= add(nested.params, nested.yields);
        for (const Instr& exit : nested.instrs) {
          if (exit.op == Op::Exit)
            has_changed |= add(instr.results, std::span(exit.args).subspan(1));
        }
      }
      if (!instr.blocks.empty() || instr.results.empty()) continue;
      const bool is_data = instr.op == Op::Read || instr.op == Op::Gather || !is_pure(instr.op);
      uint8_t origins = is_data ? kData : 0;
      if (instr.op == Op::Position || instr.op == Op::InputPosition) origins = kPosition;
      for (const Value arg : instr.args) origins |= origins_[arg.id];
      has_changed |= add(instr.result(), origins);
    }
    return has_changed;
  }

  std::vector<uint8_t> origins_;
};

std::optional<Atomic> atomic_for(Op op, Type type) {
  if (size_of(type) < 4) return std::nullopt;
  if (op == Op::Add || op == Op::Sub || op == Op::Fma) return Atomic::Add;
  if (is_float(type)) return std::nullopt;
  switch (op) {
    case Op::Min: return Atomic::Min;
    case Op::Max: return Atomic::Max;
    case Op::And: return Atomic::And;
    case Op::Or: return Atomic::Or;
    case Op::Xor: return Atomic::Xor;
    default: return std::nullopt;
  }
}

// A store of `operation`'s result, whose operand `earlier` was read from the same element.
struct Update {
  const Instr* operation;
  size_t earlier;
  std::vector<const Instr*> reads;  // of that element, since it was last stored
};

class Collisions {
 public:
  explicit Collisions(const Kernel& kernel) : origins_(kernel), definitions_(definitions(kernel)) {
    find(kernel.body);
  }

  bool is_empty() const { return updates_.empty(); }

  // Reads and operations move down to their store, and keep their results.
  Block rewritten(const Block& block, Builder& builder) const {
    Block twin{.params = block.params, .yields = block.yields};
    for (const Instr& instr : block.instrs) {
      if (const auto found = updates_.find(&instr); found != updates_.end()) {
        append_atomic(instr, found->second, builder, twin);
      } else if (!moved_.contains(&instr)) {
        twin.instrs.push_back(instr);
        for (size_t i = 0; i < instr.blocks.size(); i++)
          twin.instrs.back().blocks[i] = rewritten(instr.blocks[i], builder);
      }
    }
    return twin;
  }

 private:
  static constexpr int kMaxComparedDepth = 8;

  bool are_equal(std::span<const Value> as, std::span<const Value> bs, int depth = 0) const {
    return std::ranges::equal(as, bs, [&](Value a, Value b) {
      const Instr* x = definitions_[a.id];
      const Instr* y = definitions_[b.id];
      return a == b || (x != nullptr && y != nullptr && depth < kMaxComparedDepth &&
                        is_pure(x->op) && a.type == b.type &&
                        std::tie(x->op, x->slot, x->field, x->bits) ==
                            std::tie(y->op, y->slot, y->field, y->bits) &&
                        are_equal(x->args, y->args, depth + 1));
    });
  }

  void find(const Block& block) {
    for (const Instr& instr : block.instrs) {
      for (const Block& nested : instr.blocks) find(nested);
      if (instr.op != Op::Scatter) continue;
      const auto is_own = [&](Value index) { return origins_.follows_position_alone(index); };
      if (std::ranges::any_of(indices_of(instr), is_own)) continue;
      std::optional<Update> update = update_by(instr, {block.instrs.data(), &instr});
      if (!update) continue;
      moved_.insert(update->operation);
      moved_.insert(update->reads.begin(), update->reads.end());
      updates_.emplace(&instr, std::move(*update));
    }
  }

  std::optional<Update> update_by(const Instr& store, std::span<const Instr> before) const {
    Update update{definitions_[store.args[0].id], 0, {}};
    const Instr* operation = update.operation;
    if (operation == nullptr || !atomic_for(operation->op, store.args[0].type)) return std::nullopt;
    const auto touches_field = [&](const Instr& instr) {
      return (instr.op == Op::Scatter || instr.op == Op::ScatterRead ||
              instr.op == Op::ScatterAtomic) &&
             instr.slot == store.slot && instr.field == store.field;
    };
    // Goes back for as long as nothing else could notice that the reads are made later.
    std::set<uint32_t> used;
    for (size_t place = before.size(); place-- > 0;) {
      const Instr& instr = before[place];
      if (instr.op == Op::ScatterRead && touches_field(instr) &&
          are_equal(instr.args, indices_of(store)) && !used.contains(instr.result().id)) {
        update.reads.push_back(&instr);
      } else if (any_within(instr, touches_field) || instr.op == Op::Exit ||
                 instr.op == Op::Fence) {
        break;
      } else if (&instr != operation) {
        for (const Value operand : operands_within(instr)) used.insert(operand.id);
      }
    }
    const auto is_read = [&](Value value) {
      return std::ranges::count(update.reads, value, &Instr::result) > 0;
    };
    const Values& args = operation->args;
    if (used.contains(store.args[0].id) || std::ranges::count_if(args, is_read) != 1)
      return std::nullopt;
    update.earlier = std::ranges::find_if(args, is_read) - args.begin();
    if ((operation->op == Op::Sub && update.earlier != 0) ||
        (operation->op == Op::Fma && update.earlier != 2))
      return std::nullopt;
    return update;
  }

  static void append_atomic(const Instr& store, const Update& update, Builder& b, Block& block) {
    const Instr& operation = *update.operation;
    const Values& args = operation.args;
    Value old;
    b.set_location(store.location);
    b.inside(block, [&] {
      Instr atomic = store;
      atomic.op = Op::ScatterAtomic;
      atomic.bits = static_cast<uint64_t>(*atomic_for(operation.op, args[0].type));
      atomic.args[0] = operation.op == Op::Fma   ? b.mul(args[0], args[1])
                       : operation.op == Op::Sub ? b.apply(Op::Neg, {args[1]})
                                                 : args[1 - update.earlier];
      old = b.emit(std::move(atomic), args[0].type);
      for (const Instr* read : update.reads) {
        const Value always = b.boolean(true);
        block.instrs.push_back(
            {.op = Op::Select, .args = {always, old, old}, .results = read->results});
      }
    });
    block.instrs.push_back(operation);
  }

  Origins origins_;
  std::vector<const Instr*> definitions_;
  std::map<const Instr*, Update> updates_;  // by store
  std::set<const Instr*> moved_;
};

}  // namespace

void make_colliding_updates_atomic(Kernel& kernel) {
  if (kernel.group_size != 0 || std::ranges::count(kernel.params, Role::Scatter, &Param::role) == 0)
    return;
  const Collisions collisions(kernel);
  if (collisions.is_empty()) return;
  Builder builder(kernel);
  kernel.body = collisions.rewritten(kernel.body, builder);
}

}  // namespace freshet::ir::lowering
