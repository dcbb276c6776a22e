#include "ir/analysis/updates.h"

#include <algorithm>
#include <unordered_map>

#include "ir/analysis/operands.h"

namespace freshet::ir {
namespace {

// Follows the values that are what an output held plus something independent of it.
class Increments {
 public:
  Increments(const Kernel& kernel, const Instr& write) : write_(write), sums_(kernel.value_count) {
    visit(kernel.body);
    holds_ = holds_ && count(kernel.body.yields) == 0 && sums_[write.args[0].id];
  }

  // Whether the write stores such a sum, and nothing else sees one.
  bool holds() const { return holds_; }

 private:
  size_t count(const Values& values) const {
    return std::ranges::count_if(values, [&](Value value) { return sums_[value.id]; });
  }

  void join(Value result, Value a, Value b) {
    sums_[result.id] = sums_[a.id];
    holds_ = holds_ && sums_[a.id] == sums_[b.id];
  }

  void visit(const Block& block) {
    for (const Instr& instr : block.instrs) {
      for (const Block& nested : instr.blocks) visit(nested);
      const size_t operands = count(instr.args);
      if (instr.op == Op::Read) {
        sums_[instr.result().id] = instr.slot == write_.slot && instr.field == write_.field;
      } else if (instr.op == Op::If) {
        for (size_t i = 0; i < instr.results.size(); i++) {
          join(instr.results[i], instr.blocks[0].yields[i], instr.blocks[1].yields[i]);
        }
      } else if (instr.op == Op::Select) {
        join(instr.result(), instr.args[1], instr.args[2]);
      } else if (operands == 1 &&
                 (instr.op == Op::Add || (instr.op == Op::Sub && sums_[instr.args[0].id]))) {
        sums_[instr.result().id] = true;
      } else if (&instr != &write_) {
        const bool escapes = instr.op == Op::Loop && count(instr.blocks[0].yields) > 0;
        holds_ = holds_ && operands == 0 && !escapes;
      }
    }
  }

  const Instr& write_;
  std::vector<bool> sums_;
  bool holds_ = true;
};

}  // namespace

Updates::Updates(const Kernel& kernel)
    : kernel_(kernel),
      definitions_(definitions(kernel)),
      streams_(kernel.params.size()),
      guarded_(kernel.body.instrs.size()) {
  for (size_t slot = 0; slot < streams_.size(); slot++) {
    streams_[slot].read.resize(kernel.params[slot].layout.fields.size());
  }
  walk(kernel.body, [&](const Instr& instr) {
    if (instr.op == Op::Read) streams_[instr.slot].read[instr.field] = true;
    if (instr.op == Op::Write) streams_[instr.slot].writes.push_back(&instr);
  });

  const std::vector<bool> any_value(kernel.value_count, true);
  const auto keeps = [&](const Instr* write) { return may_keep(*write, any_value); };
  const auto adds = [&](const Instr* write) { return only_adds(*write); };
  for (Stream& stream : streams_) {
    if (stream.writes.empty() || !std::ranges::all_of(stream.writes, keeps)) continue;
    const bool reads_no_more = std::ranges::count(stream.read, true) == std::ssize(stream.writes);
    const bool increments = reads_no_more && std::ranges::all_of(stream.writes, adds);
    stream.update = increments ? Update::Increment : Update::Guarded;
  }
  if (try_guarding()) return;
  guarded_.assign(guarded_.size(), false);
  for (Stream& stream : streams_) {
    if (stream.update == Update::Guarded) stream.update = Update::Compared;
  }
}

bool Updates::is_read(uint32_t param) const {
  return std::ranges::count(streams_[param].read, true) > 0;
}

bool Updates::has_guarded() const { return std::ranges::count(guarded_, true) > 0; }

std::optional<Updates::Choice> Updates::choice_behind(Value value) const {
  const Instr* origin = definitions_[value.id];
  if (origin == nullptr) return std::nullopt;
  if (origin->op == Op::Select) return Choice{origin->args[0], origin->args[1], origin->args[2]};
  if (origin->op != Op::If) return std::nullopt;
  const size_t i = std::ranges::find(origin->results, value) - origin->results.begin();
  return Choice{origin->args[0], origin->blocks[0].yields[i], origin->blocks[1].yields[i]};
}

bool Updates::is_old_value(Value value, const Instr& write) const {
  const Instr* origin = definitions_[value.id];
  return origin != nullptr && origin->op == Op::Read && origin->slot == write.slot &&
         origin->field == write.field;
}

// Whether choices on `usable` conditions lead from the written value back to the old one.
bool Updates::may_keep(const Instr& write, const std::vector<bool>& usable) const {
  std::vector<bool> seen(kernel_.value_count);
  for (Values pending = write.args; !pending.empty();) {
    const Value value = pending.back();
    pending.pop_back();
    if (is_old_value(value, write)) return true;
    const std::optional<Choice> choice = choice_behind(value);
    if (seen[value.id] || !choice || !usable[choice->condition.id]) continue;
    seen[value.id] = true;
    pending.insert(pending.end(), {choice->if_true, choice->if_false});
  }
  return false;
}

// Only 32-bit atomics are on every device.
bool Updates::only_adds(const Instr& write) const {
  const Type type = write.args[0].type;
  return is_integer(type) && size_of(type) == 4 && Increments(kernel_, write).holds();
}

// Finds the instructions that must wait for the Guarded outputs, and whether they all may.
bool Updates::try_guarding() {
  std::vector<bool> late(kernel_.value_count);
  const auto any_late = [&](const Values& values) {
    return std::ranges::any_of(values, [&](Value value) { return late[value.id]; });
  };
  const auto is_guarded_access = [&](const Instr& instr) {
    return (instr.op == Op::Read || instr.op == Op::Write) && kind(instr.slot) == Update::Guarded;
  };
  const auto must_wait = [&](const Instr& instr) {
    return is_guarded_access(instr) || any_late(instr.args) ||
           std::ranges::any_of(instr.blocks, any_late, &Block::yields);
  };
  const auto cannot_wait = [&](const Instr& instr) {
    const Effect effect = info(instr.op).effect;
    return (effect == Effect::Observes || effect == Effect::Mutates) && !is_guarded_access(instr);
  };

  early_.resize(kernel_.value_count);
  for (size_t i = 0; i < guarded_.size(); i++) {
    const Instr& instr = kernel_.body.instrs[i];
    guarded_[i] = any_within(instr, must_wait);
    if (guarded_[i] && any_within(instr, cannot_wait)) return false;
    if (guarded_[i] && instr.op == Op::Write && !may_keep(instr, early_)) return false;
    for (Value result : instr.results) (guarded_[i] ? late : early_)[result.id] = true;
  }
  return !any_late(kernel_.body.yields);
}

Value Updates::build_guard(Builder& builder, const std::function<Value(Value)>& mapped) const {
  Value guard = builder.boolean(false);
  for (const Instr& write : kernel_.body.instrs) {
    if (write.op != Op::Write || kind(write.slot) != Update::Guarded) continue;
    std::unordered_map<uint32_t, Value> known;
    const std::function<Value(Value)> changes = [&](Value value) {
      if (known.contains(value.id)) return known[value.id];
      const std::optional<Choice> choice = choice_behind(value);
      if (!choice || !early_[choice->condition.id]) {
        return builder.boolean(!is_old_value(value, write));
      }
      const Values args = {mapped(choice->condition), changes(choice->if_true),
                           changes(choice->if_false)};
      return known[value.id] = builder.apply(Op::Select, args);
    };
    guard = builder.apply(Op::Or, {guard, changes(write.args[0])});
  }
  return guard;
}

}  // namespace freshet::ir
