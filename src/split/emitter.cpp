#include "split/emitter.h"

namespace freshet::split {

using graph::kNone;

Emitter::Emitter(Splitter& splitter, const graph::Graph& graph, std::span<const Array> arrays,
                 const Schedule& schedule, Possessions possessions)
    : splitter_(splitter),
      graph_(graph),
      arrays_(arrays),
      schedule_(schedule),
      result_{.locals = std::move(possessions.locals), .parts = std::move(possessions.parts)},
      is_blank_(std::move(possessions.is_blank)) {
  for (const Array& array : arrays) is_whole_.push_back(array.holding.is_whole);
}

RankGraph Emitter::run() {
  std::optional<uint32_t> packed;
  for (const Superstep& superstep : schedule_.supersteps) {
    open_superstep(superstep, packed);
    packed = &superstep != &schedule_.supersteps.back() ? send_early(superstep, *(&superstep + 1))
                                                        : std::nullopt;
    for (uint32_t number = superstep.first; number < superstep.end; number++) add_call(number);
  }
  return std::move(result_);
}

Span Emitter::Place::span_of(Range rows) const {
  const Range elements = (rows - part.frame.begin) * row_length;
  return {part.local, static_cast<uint64_t>(elements.begin),
          static_cast<uint64_t>(elements.count())};
}

uint32_t Emitter::add_local(const ir::Shape& shape, uint32_t element_bytes) {
  result_.locals.push_back({shape, element_bytes});
  return result_.locals.size() - 1;
}

Part Emitter::new_part(uint32_t value, Range frame) {
  if (frame.is_empty()) return {.frame = frame};
  const Array& array = arrays_[value];
  return {add_local(shape_of_part(array.shape, frame), array.element_bytes), frame};
}

Part Emitter::part_of(uint32_t value) {
  const Grid grid = arrays_[value].grid();
  const Range frame = frame_of(grid.rows);
  const Part old = result_.parts[value];
  if (strip_ || (old.frame == frame && (old.is_filled || !is_whole_[value]))) return old;
  Part part = new_part(value, frame);
  part.is_filled = is_whole_[value];
  result_.parts[value] = part;
  if (is_blank_[value] || frame.is_empty()) return part;

  const Part source = is_whole_[value] ? Part{value, grid.all()} : old;
  const uint32_t exchange = add_exchange(false);
  const Delivery rows{ranks(),
                      [&](uint32_t from) { return from == rank() ? source.frame : Range(); },
                      [&](uint32_t) { return frame; }, is_whole_[value] ? grid.rows : 0};
  add_receives(exchange, rows, place_of(value, source), place_of(value, part));
  result_.exchanges[exchange].reframes = !is_whole_[value];
  pack_and_deliver(exchange);
  return part;
}

Emitter::Place Emitter::place_of(uint32_t value, const Part& part) const {
  return {part, arrays_[value].grid().row_length};
}

// None if the space says as much.
uint32_t Emitter::add_view(const graph::View& view, const ir::Shape& space) {
  if (view.is_whole() && view.box.shape.is_congruent(space)) return kNone;
  result_.calls.views.push_back(view);
  return result_.calls.views.size() - 1;
}

// Its scalars follow.
void Emitter::add_node(const graph::Routine& routine, const ir::Shape& space,
                       std::span<const graph::Use> uses) {
  graph::Graph& calls = result_.calls;
  result_.steps.push_back({Step::Kind::Call, static_cast<uint32_t>(calls.nodes.size())});
  calls.nodes.push_back({&routine, space, static_cast<uint32_t>(calls.uses.size()),
                         static_cast<uint32_t>(calls.scalars.size())});
  calls.uses.insert(calls.uses.end(), uses.begin(), uses.end());
}

void Emitter::add_scalars(const graph::Node& node) {
  const auto words = std::span(graph_.scalars).subspan(node.first_word, node.routine->scalar_words);
  result_.calls.scalars.insert(result_.calls.scalars.end(), words.begin(), words.end());
}

uint32_t Emitter::add_exchange(bool is_collective) {
  result_.exchanges.push_back({.is_collective = is_collective});
  return result_.exchanges.size() - 1;
}

void Emitter::add_sends(uint32_t exchange, const Delivery& delivery, const Place& from) {
  delivery.for_each_sent(rank(), [&](uint32_t peer, Range rows) {
    result_.exchanges[exchange].sends.push_back({peer, from.span_of(rows)});
  });
}

void Emitter::add_receives(uint32_t exchange, const Delivery& delivery, const Place& from,
                           const Place& to) {
  Exchange& own = result_.exchanges[exchange];
  delivery.for_each_received(rank(), [&](uint32_t peer, Range rows, Range there) {
    if (peer == rank()) {
      own.moves.push_back({from.span_of(rows), to.span_of(there)});
    } else {
      own.receives.push_back({peer, to.span_of(there)});
    }
  });
}

void Emitter::pack_and_deliver(uint32_t exchange) {
  result_.steps.push_back({Step::Kind::Pack, exchange});
  result_.steps.push_back({Step::Kind::Deliver, exchange});
}

void Emitter::note_detour(uint32_t number, uint32_t exchange) {
  const auto bytes_of = [&](const std::vector<Exchange::Message>& messages) {
    uint64_t bytes = 0;
    for (const auto& [peer, span] : messages)
      bytes += span.count * result_.locals[span.local].element_bytes;
    return bytes;
  };
  const Exchange& own = result_.exchanges[exchange];
  result_.detours.push_back({graph_.nodes[number].routine, schedule_.calls[number].detour,
                             bytes_of(own.sends), bytes_of(own.receives)});
}

}  // namespace freshet::split
