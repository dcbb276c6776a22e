#include "plan/expansion.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "graph/collective.h"

namespace freshet::plan {
namespace {

using graph::Expansion;

class CollectiveExpander {
 public:
  CollectiveExpander(Draft& draft, const Call& collective)
      : draft_(draft), collective_(collective) {
    for (const Use& use : draft.uses_of(collective)) {
      places_.push_back({use, draft.graph().view_of(collective, use)});
    }
  }

  // One that cannot be expanded stays as it is, and fails when it is launched.
  void append_to(std::vector<Call>& calls) {
    const std::optional<Expansion> expansion = find_expansion();
    if (!expansion) return calls.push_back(collective_);
    for (const auto [count, element_bytes, starts_as_zeros] : expansion->temporaries) {
      const Shape line{{count, 1, 1, 1}};
      const uint32_t value = draft_.add_temporary({line, element_bytes, true});
      places_.push_back({{starts_as_zeros ? value : kNone, value}, graph::View::of_all(line)});
    }
    for (const Expansion::Call& call : expansion->calls) calls.push_back(added(call));
    draft_.plan().expanded.push_back(collective_.node);
  }

 private:
  // An operand, and what the next call to write it does.
  struct Place {
    Use use;
    graph::View view;
  };

  std::optional<Expansion> find_expansion() const {
    std::vector<Shape> shapes;
    for (const Place& place : places_) shapes.push_back(place.view.box.shape);
    try {
      return collective_.routine->collective->expand(shapes);
    } catch (const std::exception&) {
      return std::nullopt;
    }
  }

  Call added(const Expansion::Call& call) {
    std::vector<Use> uses;
    for (const Expansion::Operand& operand : call.operands) {
      uses.push_back(use_of(operand, call.routine->ports[uses.size()], call.space));
    }
    // The first call to write a value makes it, and later ones change it in place.
    for (Place& place : places_) {
      const uint32_t value = place.use.writes;
      if (value != kNone && std::ranges::count(uses, value, &Use::writes) > 0)
        place.use = {value, value};
    }
    for (const auto [source, literal] : call.words) {
      source != kNone ? draft_.add_scalars(collective_.first_word + source, 1)
                      : draft_.add_literal(literal);
    }
    Call result = draft_.add_node(*call.routine, call.space, uses);
    draft_.members.push_back(result.node);
    result.member_count = 1;
    result.streamed_ports = call.streamed_ports;
    return result;
  }

  Use use_of(const Expansion::Operand& operand, const Port& port, const Shape& space) {
    const Place& place = places_[operand.number];
    graph::View view = place.view;
    if (!port.is_positional() && port.rank == 1 && view.is_whole()) {
      view = graph::View::of_all({{static_cast<uint32_t>(view.box.shape.count()), 1, 1, 1}});
    }
    if (operand.length != 0) view.box.shape.extents[0] = operand.length;
    const uint32_t value = place.use.writes != kNone ? place.use.writes : place.use.reads;
    Use use{.reads = port.usage.reads ? value : kNone};
    if (port.usage.writes) use = place.use;
    use.view = draft_.add_view(view, space);
    return use;
  }

  Draft& draft_;
  Call collective_;
  std::vector<Place> places_;  // by port, and then by temporary
};

}  // namespace

void expand_collectives(Draft& draft) {
  const auto is_collective = [](const Call& call) { return call.routine->collective != nullptr; };
  if (std::ranges::none_of(draft.calls, is_collective)) return;
  for (const Call& call : std::exchange(draft.calls, {})) {
    is_collective(call) ? CollectiveExpander(draft, call).append_to(draft.calls)
                        : draft.calls.push_back(call);
  }
}

}  // namespace freshet::plan
