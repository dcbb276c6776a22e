#include "backend/check/debug/inspector.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "ir/evaluate.h"

namespace freshet::backend::check::debug {

using ir::Op;

Inspector::Inspector(const Interpreter& interpreter, const Conditions& conditions)
    : interpreter_(interpreter),
      findings_(interpreter),
      suspects_(interpreter, conditions.blanks, findings_),
      races_(interpreter, findings_),
      loops_(conditions.max_rounds, findings_) {}

void Inspector::start_group(std::span<const Instance> group) {
  suspects_.start_group();
  races_.start_group(group);
  loops_.start_group();
}

void Inspector::before(const Code& code, const Instance& instance) {
  suspects_.before(code, instance);
  if (code.kind == Kind::Access) access(code, instance);
  if (code.kind == Kind::Meet) loops_.note_change();
  if (code.kind == Kind::Repeat && !loops_.repeat(code, instance)) {
    publish();
    print_summary();
    end_with_failure();
  }
}

void Inspector::access(const Code& code, const Instance& instance) {
  if (code.op >= Op::Gather && code.op <= Op::ScatterAtomic) check_range(code, instance);
  if (code.stands_for_refused_write) return;
  const bool changes = changes_memory(code, instance);
  if (changes) loops_.note_change();
  races_.before(code, instance, changes);
}

bool Inspector::changes_memory(const Code& code, const Instance& instance) const {
  const Operands& operands = interpreter_.operands();
  const auto element = [&] {
    return operands.load(code.slot, code.field, operands.subscripted(code, instance));
  };
  switch (code.op) {
    case Op::Scatter: return element() != instance[code.args[0]];
    case Op::ScatterAtomic: return element() != atomically_updated(element(), code, instance);
    case Op::ArrayStore:
      return interpreter_.array_element(code, instance) != instance[code.args[1]];
    case Op::ArrayAtomic: {
      const uint64_t old = interpreter_.array_element(code, instance);
      return old != atomically_updated(old, code, instance);
    }
    default: return false;
  }
}

void Inspector::check_range(const Code& code, const Instance& instance) {
  const Position element = interpreter_.operands().subscripted(code, instance);
  const std::span<const ir::Value> subscripts = code.subscripts();
  bool is_clamped = false;
  for (size_t axis = 0; axis < subscripts.size(); axis++) {
    is_clamped |=
        ir::as_integer(subscripts[axis].type, instance[subscripts[axis]]) != element[axis];
  }
  if (!is_clamped) return;
  const bool is_refused = code.stands_for_refused_write;
  const bool reads = code.op == Op::Gather || (code.op == Op::ScatterRead && !is_refused);
  const Finding kind = reads ? Finding::ClampedGather : Finding::ScatterOutOfRange;
  findings_.add(kind, code.location, code.slot, instance, [&] {
    const plan::Extents& extents = interpreter_.operands()[code.slot].shape.extents;
    std::vector<uint32_t> declared(extents.begin(), extents.begin() + std::ssize(subscripts));
    std::ranges::reverse(declared);
    return fmt::format("{} is outside the stream's <{}>, so {}",
                       spell_element(interpreter_, code, instance), fmt::join(declared, ", "),
                       reads        ? "it reads the edge"
                       : is_refused ? "the write is not made"
                                    : "the write lands on the edge");
  });
}

void Inspector::met(const Code& meeting, std::span<const Instance> group) {
  loops_.note_change();
  if (meeting.op == Op::Barrier) races_.pass_barrier();
  const auto absent =
      std::ranges::find_if(group, [&](const Instance& each) { return each.waits_at != &meeting; });
  if (absent == group.end()) return;
  const Instance& present = *std::ranges::find(group, &meeting, &Instance::waits_at);
  findings_.add(Finding::Divergence, meeting.location, 0, present, [&] {
    const Code* elsewhere = absent->waits_at;
    return fmt::format("all of a group must reach this {} together, but instance {} {}",
                       meeting.op == Op::Barrier ? "syncGroup()" : "exchange",
                       findings_.spell(absent->position),
                       elsewhere == nullptr
                           ? "has ended"
                           : "waits at " + findings_.spell(elsewhere->location, meeting.location));
  });
}

void Inspector::yielded(const Listing& listing, const Instance& instance) {
  for (const Register field : listing.yields) suspects_.use(field, {}, instance);
}

}  // namespace freshet::backend::check::debug
