#include "plan/inlining.h"

#include <algorithm>
#include <array>
#include <limits>

#include "ir/passes/inline_producer.h"
#include "ir/simplify.h"

namespace freshet::plan {
namespace {

constexpr uint32_t kMaxInlinedSize = 1500;  // instructions
constexpr uint32_t kMaxStreamedSize = 32;
// Or a loop of transposes would have a kernel for each number of trips.
constexpr uint32_t kMaxInlinedCalls = 8;
constexpr uint32_t kConsecutiveGatherCost = 4;

bool follows_x(const ir::Subscript& subscript) {
  return subscript.axis == 0 && subscript.scale != 0;
}

bool crosses_rows(const ir::AccessMap& map) {
  return std::ranges::any_of(std::span(map.subscripts).subspan(1), follows_x);
}

bool is_consecutive(const Forms::Gather& gather) {
  const ir::Subscript& column = gather.map.subscripts[0];
  return gather.map.is_known() && !crosses_rows(gather.map) &&
         (!follows_x(column) || column.is_shift_along(0));
}

}  // namespace

void Inlining::run(Draft& draft) {
  values_.assign(draft.value_count(), {});
  for (uint32_t number = 0; number < draft.calls.size(); number++) {
    for (const Use& use : draft.uses_of(draft.calls[number])) {
      if (use.makes_value()) values_[use.writes].producer = number;
      if (use.reads == kNone) continue;
      values_[use.reads].readers++;
      values_[use.reads].is_rewritten |= use.writes != kNone;
    }
  }
  for (Call& consumer : draft.calls) {
    if (consumer.streamed_ports != 0) inline_streamed(draft, consumer);
    if (!consumer.routine->can_be_spliced() || consumer.routine->has_loop) continue;
    // The producer's own inputs become the last ports, and get their turn.
    for (uint32_t port = 0; port < consumer.routine->ports.size(); port++) {
      try_to_inline(draft, consumer, port);
    }
  }
  std::erase_if(draft.calls, [](const Call& call) { return call.member_count == 0; });
}

// A collective that reads each item once loses nothing by computing it, but has few registers to
// spare. The producer's own `<>` inputs are then streamed too.
void Inlining::inline_streamed(Draft& draft, Call& consumer) {
  uint32_t room = kMaxStreamedSize;
  for (uint32_t port = 0; port < std::min<size_t>(consumer.routine->ports.size(), 64); port++) {
    Call* const producer = (consumer.streamed_ports >> port & 1) != 0
                               ? movable_producer(draft, consumer, port)
                               : nullptr;
    if (producer == nullptr || producer->routine->size > room) continue;
    room -= producer->routine->size;
    Call both = joined(draft, consumer, port, *producer);
    both.streamed_ports = consumer.streamed_ports;
    size_t added = consumer.routine->ports.size();
    for (const Port& own : producer->routine->ports) {
      if (own.role == ir::Role::Input && added < 64) both.streamed_ports |= uint64_t{1} << added;
      if (own.role != ir::Role::Output) added++;
    }
    replace(draft, consumer, port, *producer, both);
  }
}

// Null unless the port gathers all of a value that could be computed there instead.
Call* Inlining::movable_producer(Draft& draft, const Call& consumer, uint32_t port) const {
  const Use use = draft.uses_of(consumer)[port];
  if (consumer.routine->ports[port].role != ir::Role::Gather || use.reads == kNone) return nullptr;
  const ValueUses value = values_[use.reads];
  if (value.producer == kNone || value.readers > 1 || draft.fate(use.reads) > Fate::Live)
    return nullptr;
  Call& producer = draft.calls[value.producer];
  const Routine& made_by = *producer.routine;
  if ((is_batchable(producer) && is_batchable(consumer)) || draft.graph().is_partial(use) ||
      !can_be_moved(draft, producer, use.reads) ||
      made_by.is_fast() != consumer.routine->is_fast() ||
      made_by.ports.size() + consumer.routine->ports.size() > max_operands_ ||
      made_by.scalar_words + consumer.routine->scalar_words > max_scalar_words_) {
    return nullptr;
  }
  draft.rely_on_extents(producer);
  const auto output = std::ranges::find(made_by.ports, ir::Role::Output, &Port::role);
  const bool fits = output->layout == consumer.routine->ports[port].layout &&
                    draft.graph().view_of(consumer, use).whole == producer.space.extents;
  return fits ? &producer : nullptr;
}

void Inlining::try_to_inline(Draft& draft, Call& consumer, uint32_t port) {
  Call* const movable = movable_producer(draft, consumer, port);
  if (movable == nullptr) return;
  Call& producer = *movable;
  const Routine& made_by = *producer.routine;
  if (producer.space.count() == consumer.space.count() &&
      producer.member_count + consumer.member_count > kMaxInlinedCalls) {
    return;
  }
  if (!is_regular(draft, consumer, port) || crosses_more_rows(draft, consumer, port, producer) ||
      std::ranges::count(forms_.gathers(draft, consumer), port, &Forms::Gather::operand) *
              made_by.size >
          kMaxInlinedSize) {
    return;
  }
  // A sweep does the stencil for next to nothing, and only once for each element.
  if (consumer.space.count() > producer.space.count() && ends_sweep(draft, producer)) return;
  const Call both = joined(draft, consumer, port, producer);
  const auto seconds_of = [&](const Call& call) {
    return seconds_with_gathers(draft, forms_, costs_, call);
  };
  const double inlined = seconds_of(both);
  if (inlined >= seconds_of(producer) + seconds_of(consumer)) return;
  // If it is computed only once, a sweep can still take both along.
  if (std::ranges::count(forms_.gathers(draft, consumer), port, &Forms::Gather::operand) > 1 &&
      seconds_as_leg(draft, consumer, producer) < inlined) {
    return;
  }
  replace(draft, consumer, port, producer, both);
}

void Inlining::replace(Draft& draft, Call& consumer, uint32_t port, Call& producer,
                       const Call& both) {
  const Use use = draft.uses_of(consumer)[port];
  // Whoever asks for the value later will need these.
  for (const Use& input : draft.uses_of(producer)) {
    if (input.reads == kNone) continue;
    draft.graph().fates[input.reads] = std::max(draft.fate(input.reads), draft.fate(use.reads));
  }
  consumer = both;
  producer.member_count = 0;
}

// Whether it only makes that value, from whole values that will stay as they are.
bool Inlining::can_be_moved(const Draft& draft, const Call& producer, uint32_t value) const {
  const Routine& routine = *producer.routine;
  if (!routine.can_be_spliced() || routine.has_loop || routine.has_own_memory || routine.reduces)
    return false;
  const Port* port = routine.ports.data();
  return std::ranges::all_of(draft.uses_of(producer), [&](const Use& use) {
    const ir::Role role = port++->role;
    if (role == ir::Role::Output) return use.writes == value && use.reads == kNone;
    if (role == ir::Role::Scatter || (role == ir::Role::Input && use.view != kNone)) return false;
    return use.reads == kNone ||
           (draft.fate(use.reads) != Fate::Shared &&
            (draft.fate(value) == Fate::Dead || !values_[use.reads].is_rewritten));
  });
}

// Each index follows from the position, and some axis is no mere shift, which a sweep does better.
bool Inlining::is_regular(Draft& draft, const Call& consumer, uint32_t port) {
  bool differs = false;
  for (const auto& [operand, map] : forms_.gathers(draft, consumer)) {
    for (uint32_t axis = 0; axis < ir::kMaxRank && operand == port; axis++) {
      const ir::Subscript& subscript = map.subscripts[axis];
      if (!subscript.is_exact()) return false;
      differs |= map.space[axis] != map.operand[axis] || subscript.scale < 0 ||
                 (subscript.scale > 0 && subscript.axis != axis);
    }
  }
  return differs;
}

// No estimate knows what it costs to walk down columns, so inlining must not add to that.
bool Inlining::crosses_more_rows(Draft& draft, const Call& consumer, uint32_t port,
                                 const Call& producer) {
  std::vector<Forms::Gather> sources = forms_.gathers(draft, producer);
  const std::vector<Port>& ports = producer.routine->ports;
  for (uint32_t input = 0; input < ports.size(); input++) {
    if (ports[input].role == ir::Role::Input && ports[input].usage.reads)
      sources.push_back(
          {input, ir::AccessMap::view({.shape = producer.space}, producer.space.extents)});
  }
  int64_t added = 0;  // accesses
  for (const Forms::Gather& source : sources) added -= crosses_rows(source.map) ? 1 : 0;
  for (const auto& [operand, map] : forms_.gathers(draft, consumer)) {
    if (operand != port) continue;
    added -= crosses_rows(map) ? 1 : 0;
    for (const Forms::Gather& source : sources)
      added += source.map.is_known() && crosses_rows(ir::compose(map, source.map)) ? 1 : 0;
  }
  return added > 0;
}

Call Inlining::joined(Draft& draft, const Call& consumer, uint32_t port, const Call& producer) {
  const std::tuple key(consumer.routine->id, port, producer.routine->id);
  auto found = routines_.find(key);
  if (found == routines_.end()) {
    const ir::Kernel code =
        ir::inline_producer(*consumer.routine->code(), port, *producer.routine->code());
    found = routines_.emplace(key, ir::simplify(code)).first;
    found->second.can_fail = consumer.routine->can_fail;
  }
  const std::span<const Use> own = draft.uses_of(consumer);
  uses_.assign(own.begin(), own.end());
  uses_[port].reads = kNone;
  for (Use use : draft.uses_of(producer)) {
    if (use.writes != kNone) continue;
    use.view = draft.add_view(draft.graph().view_of(producer, use), consumer.space);
    uses_.push_back(use);
  }
  draft.add_scalars(consumer.first_word, consumer.routine->scalar_words);
  draft.add_scalars(producer.first_word, producer.routine->scalar_words);
  Call both = draft.add_node(found->second, consumer.space, uses_);
  for (const Call& part : {producer, consumer}) {
    for (uint32_t i = 0; i < part.member_count; i++)
      draft.members.push_back(draft.members[part.first_member + i]);
    both.member_count += part.member_count;
  }
  std::sort(draft.members.begin() + both.first_member, draft.members.end());
  return both;
}

// Whether it is a stencil of what another stencil makes.
bool Inlining::ends_sweep(Draft& draft, const Call& call) {
  const uint64_t near = forms_.stencil(draft, call).near;
  const std::span<const Use> uses = draft.uses_of(call);
  for (uint32_t port = 0; port < std::min<size_t>(uses.size(), 64); port++) {
    if ((near >> port & 1) == 0 || values_[uses[port].reads].producer == kNone) continue;
    const Call& earlier = draft.calls[values_[uses[port].reads].producer];
    if (earlier.space == call.space && earlier.member_count > 0 &&
        earlier.routine->can_be_spliced() && forms_.stencil(draft, earlier).near != 0) {
      return true;
    }
  }
  return false;
}

// What the two would take at the end of a sweep. If there is one anyway, only what they add to it.
double Inlining::seconds_as_leg(Draft& draft, const Call& consumer, const Call& producer) {
  const std::optional<Form> restriction = legs_.restriction(draft, consumer, producer.space);
  if (!restriction) return std::numeric_limits<double>::infinity();
  const Stage made = forms_.stencil(draft, producer).stage;
  const std::array stages = {made, made, restriction->stage};
  if (!ends_sweep(draft, producer))
    return costs_.of_sweep(std::span(stages).last(2), producer.space);
  return costs_.of_sweep(stages, producer.space) - costs_.of_map(made, producer.space);
}

double seconds_with_gathers(Draft& draft, Forms& forms, Costs& costs, const Call& call) {
  Stage stage = costs.stage(*call.routine);
  std::map<uint32_t, uint64_t> elements;  // by operand
  for (const Forms::Gather& gather : forms.gathers(draft, call)) {
    if (is_consecutive(gather))
      stage.cost -= ir::info(ir::Op::Gather).cost - kConsecutiveGatherCost;
    const uint64_t image =
        gather.map.image({.shape = call.space}).value_or(ir::Box()).shape.count();
    uint64_t& touched = elements[gather.operand];
    touched = std::max(touched, std::min(image, touched + call.space.count()));
  }
  uint64_t bytes = 0;
  for (const auto& [operand, count] : elements)
    bytes += count * call.routine->ports[operand].element_bytes;
  stage.gathered_bytes = (bytes + call.space.count() / 2) / call.space.count();
  return costs.of_map(stage, call.space);
}

}  // namespace freshet::plan
