// Reductions along the axis that is split. Each rank folds its own instances as far as the tree
// allows, all get the partial results, and all fold those.
#include "split/emitter.h"
#include "support/numbers.h"

namespace freshet::split {
namespace {

using graph::kNone;
using graph::Use;
using graph::View;

uint32_t target_port(const Call& call) {
  const ir::Kernel& code = *call.routine->code();
  return code.params[code.reduction->target()].binding;
}

// The input whose elements a reduction folds as they are, if there is one.
std::optional<uint32_t> folded_port(const graph::Routine& routine) {
  const ir::Kernel& code = *routine.code();
  const std::vector<ir::Instr>& body = code.body.instrs;
  if (body.empty() || body.size() != code.body.yields.size()) return std::nullopt;
  for (const ir::Instr& instr : body) {
    if (instr.op != ir::Op::Read || instr.slot != body[0].slot || instr.field >= body.size() ||
        instr.result() != code.body.yields[instr.field]) {
      return std::nullopt;
    }
  }
  const ir::Param& input = code.params[body[0].slot];
  if (input.layout != code.params[code.reduction->target()].layout) return std::nullopt;
  return input.binding;
}

ir::Shape line_of(uint64_t count) { return {{static_cast<uint32_t>(count), 1, 1, 1}}; }

}  // namespace

void Emitter::add_reduction(uint32_t number) {
  const graph::Node& node = graph_.nodes[number];
  const Call& call = schedule_.calls[number];
  const Use& given = graph_.uses_of(node)[target_port(call)];
  const View view = graph_.view_of(node, given);
  const ir::Shape& shape = view.box.shape;
  const Use target{given.reads, given.writes, add_view(view, shape)};

  uint64_t count = 0;
  const uint32_t partials =
      call.tree ? gather_subtrees(number, count) : gather_exact_partials(number, count);
  const std::vector<Pass> passes =
      call.tree ? call.tree->far : any_passes(count / shape.count(), shape.count());
  if (shape.count() == 1) {
    const auto earlier = std::span(passes).first(passes.size() - 1);
    const uint32_t line = add_passes(number, earlier, {partials, 0, count});
    for (const Pass& pass : earlier) count = pass.results(count);
    return add_pass(number, passes.back(), {line, 0, count}, target);
  }
  // The planner must not see one value in two shapes.
  const uint32_t line = add_passes(number, passes, {partials, 0, count});
  const uint32_t shaped = add_local(shape, result_.locals[line].element_bytes);
  const uint32_t exchange = add_exchange(false);
  result_.exchanges[exchange].moves = {{{line, 0, shape.count()}, {shaped, 0, shape.count()}}};
  pack_and_deliver(exchange);
  add_node(graph::Routine::copy(), shape, std::array{Use{.reads = shaped}, target});
}

// These two return a line, and give its length.
uint32_t Emitter::gather_exact_partials(uint32_t number, uint64_t& count) {
  const graph::Node& node = graph_.nodes[number];
  const Call& call = schedule_.calls[number];
  const uint32_t port = target_port(call);
  const ir::Shape shape = graph_.view_of(node, graph_.uses_of(node)[port]).box.shape;
  const uint32_t bytes = call.routine->ports[port].element_bytes;
  const auto positions = [&](uint32_t each) {
    return call.leader.positions(own_rows(call.leader.rows, each, ranks()));
  };
  std::vector<int64_t> slots = {0};
  for (uint32_t each = 0; each < ranks(); each++)
    slots.push_back(slots.back() + (positions(each).is_empty() ? 0 : 1));
  const Delivery delivery{ranks(),
                          [&](uint32_t each) { return Range{slots[each], slots[each + 1]}; },
                          [&](uint32_t) { return Range{0, slots.back()}; }};

  const auto length = static_cast<int64_t>(shape.count());
  Place own{{.frame = delivery.held(rank())}, length};
  if (!own.part.frame.is_empty()) {
    ir::Shape space = node.space;
    space.extents[call.leader.axis] = positions(rank()).count();
    std::vector<Use> outputs(call.routine->ports.size());
    own.part.local = add_local(shape, bytes);
    outputs[port] = {kNone, own.part.local, add_view(View::of_all(shape), space)};
    add_piece(number, {positions(rank())}, outputs);
  }
  count = slots.back() * length;
  const Place all{{add_local(line_of(count), bytes), {0, slots.back()}}, length};
  const uint32_t exchange = add_exchange(true);
  add_sends(exchange, delivery, own);
  add_receives(exchange, delivery, own, all);
  pack_and_deliver(exchange);
  return all.part.local;
}

// By the numbers of their instances.
Emitter::Place Emitter::elements_to_fold(uint32_t number) {
  const graph::Node& node = graph_.nodes[number];
  const Call& call = schedule_.calls[number];
  const Leader& leader = call.leader;
  const auto row_length =
      static_cast<int64_t>(node.space.count() / node.space.extents[leader.axis]);
  if (const std::optional<uint32_t> port = folded_port(*call.routine)) {
    const Use& use = graph_.uses_of(node)[*port];
    if (!graph_.is_partial(use) && schedule_.operands_of(node)[*port].route == Route::InStep) {
      const Part part = part_of(use.reads);
      return {{part.local, part.frame * row_length}};
    }
  }
  // Over the whole frame, so that it shares a launch with what makes its inputs.
  const Piece piece = pieces_of(number, frame_of(leader.rows)).front();
  ir::Shape space = node.space;
  space.extents[leader.axis] = piece.positions.count();
  const uint32_t port = target_port(call);
  std::vector<Use> outputs(call.routine->ports.size());
  outputs[port].writes = add_local(space, call.routine->ports[port].element_bytes);
  add_piece(number, piece, outputs, true);
  return {{outputs[port].writes, piece.positions * row_length}};
}

// A grain that straddles two parts goes to the rank that has its first instance.
uint32_t Emitter::gather_subtrees(uint32_t number, uint64_t& count) {
  const graph::Node& node = graph_.nodes[number];
  const Call& call = schedule_.calls[number];
  const Leader& leader = call.leader;
  const Tree& tree = *call.tree;
  const uint32_t port = target_port(call);
  const uint32_t bytes = call.routine->ports[port].element_bytes;
  const auto instances = static_cast<int64_t>(node.space.count());
  const int64_t row_length = instances / node.space.extents[leader.axis];
  const auto grain = static_cast<int64_t>(tree.grain);

  const auto held = [&](uint32_t each) {
    const Range positions = leader.positions(own_rows(leader.rows, each, ranks()));
    return positions.is_empty() ? Range() : positions * row_length;
  };
  const auto within = [&](uint32_t each) {
    const auto [begin, end] = held(each);
    return Range{round_up(begin, grain), end == instances ? end : end / grain * grain};
  };
  const auto straddling = [&](uint32_t each) {
    const auto [begin, end] = held(each);
    const int64_t start = end / grain * grain;
    if (end == instances || start == end || start < begin) return Range();
    return Range{start, std::min(start + grain, instances)};
  };
  const auto results_of = [&](Range some) {
    if (some.is_empty()) return Range();
    return Range{static_cast<int64_t>(tree.near_results(some.begin)),
                 static_cast<int64_t>(tree.near_results(some.end))};
  };

  const Place elements = held(rank()).is_empty() ? Place() : elements_to_fold(number);
  const auto fold = [&](const Place& place, Range some) {
    if (some.is_empty()) return Place();
    if (tree.near.empty()) return place;
    return Place{{add_passes(number, tree.near, place.span_of(some)), results_of(some)}};
  };
  const Place inner = fold(elements, within(rank()));

  Place outer;
  bool straddles = false;
  for (uint32_t each = 0; each < ranks(); each++) straddles |= !straddling(each).is_empty();
  if (straddles) {
    const Range own = straddling(rank());
    const Place joined{{own.is_empty() ? kNone : add_local(line_of(own.count()), bytes), own}};
    const Delivery delivery{ranks(), held, straddling};
    const uint32_t exchange = add_exchange(true);
    add_sends(exchange, delivery, elements);
    add_receives(exchange, delivery, elements, joined);
    pack_and_deliver(exchange);
    outer = fold(joined, own);
  }

  const Range every = results_of({0, instances});
  count = every.count();
  const Place all{{add_local(line_of(count), bytes), every}};
  const uint32_t exchange = add_exchange(true);
  const auto share = [&](const auto& folded, const Place& place) {
    const Delivery delivery{ranks(), [&](uint32_t each) { return results_of(folded(each)); },
                            [&](uint32_t) { return every; }};
    add_sends(exchange, delivery, place);
    add_receives(exchange, delivery, place, all);
  };
  share(within, inner);
  share(straddling, outer);
  pack_and_deliver(exchange);
  return all.part.local;
}

// Returns the value whose first elements are the results.
uint32_t Emitter::add_passes(uint32_t number, std::span<const Pass> passes, Span line) {
  for (const Pass& pass : passes) {
    const uint32_t results =
        add_local(space_of(pass, line.count), result_.locals[line.local].element_bytes);
    add_pass(number, pass, line, {.writes = results});
    line = {results, 0, pass.results(line.count)};
  }
  return line.local;
}

void Emitter::add_pass(uint32_t number, const Pass& pass, Span line, const Use& output) {
  const ir::Shape space = space_of(pass, line.count);
  const View source = View::of_all(line_of(result_.locals[line.local].shape.count()));
  add_node(splitter_.routines_.pass(*schedule_.calls[number].routine, pass), space,
           std::array{Use{line.local, kNone, add_view(source, space)}, output});
  add_scalars(graph_.nodes[number]);
  add_scalar(PassScalar{static_cast<int32_t>(line.first),
                        static_cast<int32_t>(pass.run != 0 ? pass.run : line.count),
                        static_cast<int32_t>(pass.stride), static_cast<int32_t>(pass.fan)});
}

}  // namespace freshet::split
