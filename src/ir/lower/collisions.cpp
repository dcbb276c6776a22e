#include "ir/lower/collisions.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <set>

#include "ir/analysis/operands.h"
#include "ir/builder.h"
#include "ir/implied.h"
#include "ir/lower/conditional_updates.h"
#include "ir/lower/subscripts.h"
#include "ir/simplify.h"

namespace freshet::ir::lowering {
namespace {

bool is_conversion(const Instr* instr) { return instr != nullptr && instr->op == Op::Convert; }

std::optional<Atomic> atomic_for(const Instr& instr) {
  switch (instr.op) {
    case Op::Add:
    case Op::Sub:
    case Op::Fma: return Atomic::Add;
    case Op::Min: return Atomic::Min;
    case Op::Max: return Atomic::Max;
    case Op::And: return Atomic::And;
    case Op::Or: return Atomic::Or;
    case Op::Xor: return Atomic::Xor;
    default: return std::nullopt;
  }
}

// Whether an update of a field gives the same, but for rounding, if it is computed in this type.
bool may_compute_in(Type type, Type field, Atomic kind) {
  if (field == Type::Bool || is_float(type) != is_float(field)) return false;
  if (kind != Atomic::Min && kind != Atomic::Max) return size_of(type) >= size_of(field);
  return type == field || (type == Type::I32 && size_of(field) < size_of(type));
}

// An operation, and which of its operands stems from what the element held.
struct Link {
  const Instr* instr;
  size_t earlier;
};

struct Update {
  Atomic kind;
  std::vector<Link> links;          // from the read to the stored value
  std::vector<const Instr*> reads;  // of that element, since it was last stored
  bool may_repeat = false;
};

class Collisions {
 public:
  Collisions(const Kernel& kernel, uint32_t rank)
      : subscripts_(kernel), definitions_(definitions(kernel)), rank_(rank) {
    walk(kernel, [&](const Instr& instr) {
      if (instr.op == Op::ScatterRead) reads_.push_back(&instr);
      if (instr.op == Op::ScatterAtomic) updated_.emplace(instr.slot, instr.field);
    });
    find(kernel.body, false);
  }

  bool is_empty() const { return updates_.empty(); }
  // A store of a marked update that cannot be made atomic, if there is one.
  const Instr* racing_store() const { return racing_store_; }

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
  static constexpr int kMaxDepth = 8;

  void find(const Block& block, bool is_in_loop) {
    for (const Instr& instr : block.instrs) {
      for (const Block& nested : instr.blocks) find(nested, is_in_loop || instr.op == Op::Loop);
      if (instr.op != Op::Scatter || subscripts_.tell_apart(instr, rank_)) continue;
      std::optional<Update> update = update_by(instr, {block.instrs.data(), &instr});
      if (!update && must_be_atomic(instr) && may_lose_updates(instr)) racing_store_ = &instr;
      if (!update) continue;
      update->may_repeat = is_in_loop || !updated_.emplace(instr.slot, instr.field).second;
      for (const Link& link : update->links) moved_.insert(link.instr);
      moved_.insert(update->reads.begin(), update->reads.end());
      updates_.emplace(&instr, std::move(*update));
    }
  }

  bool reads_element_of(const Instr& store, const Instr& instr) const {
    return instr.op == Op::ScatterRead && instr.slot == store.slot && instr.field == store.field &&
           subscripts_.are_equal(instr.args, indices_of(store));
  }

  // Others are more likely to belong to instances that never meet.
  bool must_be_atomic(const Instr& store) const {
    return store.bits == kAccumulates && subscripts_.may_follow_data(store);
  }

  bool may_lose_updates(const Instr& store) const {
    const Instr* value = definitions_[store.args[0].id];
    if (value != nullptr && (value->op == Op::Const || reads_element_of(store, *value)))
      return false;
    return std::ranges::any_of(reads_, [&](const Instr* read) {
      return read->slot == store.slot && subscripts_.are_equal(read->args, indices_of(store));
    });
  }

  bool fits(Value value, Type type) const {
    const Instr* made = definitions_[value.id];
    return value.type == type || (is_conversion(made) && made->args[0].type == type);
  }

  // Appends the operations of one kind that lead from a read of the store's element to the value.
  bool trace(const Instr& store, Value value, Update& update, int depth = 0) const {
    const Instr* instr = definitions_[value.id];
    if (instr == nullptr || depth == kMaxDepth) return false;
    if (reads_element_of(store, *instr)) return true;
    if (!is_conversion(instr) && atomic_for(*instr) != update.kind) return false;
    if (!may_compute_in(value.type, store.args[0].type, update.kind)) return false;
    const size_t end = instr->op == Op::Sub ? 1 : instr->args.size();
    for (size_t i = instr->op == Op::Fma ? 2 : 0; i < end; i++) {
      const bool is_extreme = instr->op == Op::Min || instr->op == Op::Max;
      if (is_extreme && !fits(instr->args[1 - i], store.args[0].type)) continue;
      if (!trace(store, instr->args[i], update, depth + 1)) continue;
      update.links.push_back({instr, i});
      return true;
    }
    return false;
  }

  std::optional<Update> update_by(const Instr& store, std::span<const Instr> before) const {
    const Instr* last = definitions_[store.args[0].id];
    while (is_conversion(last)) last = definitions_[last->args[0].id];
    const std::optional<Atomic> kind = last != nullptr ? atomic_for(*last) : std::nullopt;
    if (!kind) return std::nullopt;
    Update update{*kind, {}, {}};
    if (!trace(store, store.args[0], update)) return std::nullopt;
    const auto touches_field = [&](const Instr& instr) {
      return (instr.op == Op::Scatter || instr.op == Op::ScatterRead ||
              instr.op == Op::ScatterAtomic) &&
             instr.slot == store.slot && instr.field == store.field;
    };
    // Goes back for as long as nothing else could notice that the reads are made later.
    std::set<uint32_t> used;
    for (size_t place = before.size(); place-- > 0;) {
      const Instr& instr = before[place];
      const auto link = std::ranges::find(update.links, &instr, &Link::instr);
      if (link != update.links.end()) {
        if (used.contains(instr.result().id)) return std::nullopt;
        for (size_t i = 0; i < instr.args.size(); i++) {
          if (i != link->earlier) used.insert(instr.args[i].id);
        }
      } else if (reads_element_of(store, instr) && !used.contains(instr.result().id)) {
        update.reads.push_back(&instr);
      } else if (any_within(instr, touches_field) || instr.op == Op::Exit ||
                 instr.op == Op::Fence) {
        break;
      } else {
        for (const Value operand : operands_within(instr)) used.insert(operand.id);
      }
    }
    const auto [first, earlier] = update.links.front();
    if (std::ranges::count(update.reads, first->args[earlier], &Instr::result) == 0)
      return std::nullopt;
    return update;
  }

  // What the links add to the element, or combine with it.
  static Value change_of(const Update& update, Builder& b) {
    Value change;
    for (const auto [instr, earlier] : update.links) {
      const Values& args = instr->args;
      if (change) {
        Values operands = args;
        operands[earlier] = change;
        change = b.emit({.op = instr->op, .args = std::move(operands)}, instr->result().type);
      } else if (instr->op == Op::Fma) {
        change = b.mul(args[0], args[1]);
      } else if (instr->op != Op::Convert) {
        change = instr->op == Op::Sub ? b.apply(Op::Neg, {args[1]}) : args[1 - earlier];
      }
    }
    return change;
  }

  static void append_atomic(const Instr& store, const Update& update, Builder& b, Block& block) {
    const Type type = store.args[0].type;
    b.set_location(store.location);
    b.inside(block, [&] {
      Instr atomic = store;
      atomic.op = Op::ScatterAtomic;
      atomic.bits =
          static_cast<uint64_t>(update.kind) | (update.may_repeat && is_float(type) ? kInOrder : 0);
      atomic.args[0] = change_of(update, b);
      const Value old = b.emit(std::move(atomic), type);
      for (const Instr* read : update.reads) {
        const Value always = b.boolean(true);
        block.instrs.push_back(
            {.op = Op::Select, .args = {always, old, old}, .results = read->results});
      }
    });
    for (const Link& link : update.links) block.instrs.push_back(*link.instr);
  }

  Subscripts subscripts_;
  std::vector<const Instr*> definitions_;
  uint32_t rank_;
  std::map<const Instr*, Update> updates_;  // by store
  std::set<const Instr*> moved_;
  std::vector<const Instr*> reads_;  // of scatters
  const Instr* racing_store_ = nullptr;
  std::set<std::pair<uint32_t, uint32_t>> updated_;  // slots and fields
};

// Returns a store that still races.
std::optional<Instr> convert_updates(Kernel& kernel, uint32_t rank) {
  const Collisions collisions(kernel, rank);
  std::optional<Instr> racing;
  if (collisions.racing_store() != nullptr) racing = *collisions.racing_store();
  if (!collisions.is_empty()) {
    Builder builder(kernel);
    kernel.body = collisions.rewritten(kernel.body, builder);
  }
  return racing;
}

bool is_left_alone(const Kernel& kernel) {
  return kernel.group_size != 0 ||
         std::ranges::count(kernel.params, Role::Scatter, &Param::role) == 0;
}

}  // namespace

bool is_accumulating_operator(const lang::Function& function) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {"operator+", "operator-", "operator&", "operator|", "operator^"});
  return function.params.size() == 2 && std::ranges::count(kNames, function.name) > 0;
}

std::optional<lang::Diagnostic> make_colliding_updates_atomic(Kernel& kernel,
                                                              const lang::Module& module,
                                                              const lang::Function& function) {
  if (is_left_alone(kernel)) return std::nullopt;
  restate_conditional_updates(kernel, 1);
  if (!convert_updates(kernel, 1)) return std::nullopt;
  kernel = simplify(kernel);  // which unrolls a loop over an array's elements
  const std::optional<Instr> store = convert_updates(kernel, 1);
  if (!store) return std::nullopt;
  return diagnose(
      module.sources, "bad-atomic", function.location,
      fmt::format("the update of '{}' at {}:{} cannot be made atomic, so instances "
                  "that meet in one element would lose updates",
                  kernel.params[store->slot].name, kernel.files[store->location.file],
                  store->location.line),
      "give each integer, float or double its own sum, min, max or bit operation, with no "
      "condition; if instances never meet, compute the new element in a variable first");
}

std::optional<Kernel> with_updates_for_rank(const Kernel& lowered, uint32_t rank) {
  if (is_left_alone(lowered)) return std::nullopt;
  Kernel kernel = lowered;
  restate_conditional_updates(kernel, rank);
  if (Collisions(kernel, rank).is_empty()) return std::nullopt;
  convert_updates(kernel, rank);
  return kernel;
}

void drop_update_marks(Block& block) {
  for (Instr& instr : block.instrs) {
    if (instr.op == Op::Scatter && instr.bits == kAccumulates) instr.bits = 0;
    for (Block& nested : instr.blocks) drop_update_marks(nested);
  }
}

}  // namespace freshet::ir::lowering
