// One rank's share of a call.
#include "split/emitter.h"

namespace freshet::split {
namespace {

using graph::kNone;
using graph::Use;
using graph::View;

bool is_positional(const graph::Routine& routine, uint32_t port) {
  return routine.ports[port].is_positional() || routine.is_copy();
}

bool leaves_axis(Range range, int64_t extent) { return !Range{0, extent}.covers(range); }

// The same elements, in a value that has only these rows.
View in_frame(View view, uint32_t axis, Range frame) {
  view.box.origin[axis] -= frame.begin;
  view.whole[axis] = frame.count();
  return view;
}

}  // namespace

void Emitter::add_call(uint32_t number) {
  const graph::Node& node = graph_.nodes[number];
  const Call& call = schedule_.calls[number];
  if (call.way == Way::Split) {
    add_split_call(number);
  } else if (call.way == Way::Across) {
    add_reduction(number);
  } else {
    std::vector<Use> outputs;
    for (const Use& use : graph_.uses_of(node)) {
      const bool has_view = use.writes != kNone && use.view != kNone;
      outputs.push_back(
          {use.reads, use.writes, has_view ? add_view(graph_.views[use.view], node.space) : kNone});
    }
    add_piece(number, {}, outputs);
    if (call.may_race && ranks() > 1) broadcast_outputs(number);
  }
  for (const Use& use : graph_.uses_of(node)) {
    if (use.writes == kNone) continue;
    is_blank_[use.writes] = false;
    is_whole_[use.writes] = call.way != Way::Split;
    if (call.way != Way::Split) result_.parts[use.writes] = {};
  }
}

void Emitter::add_split_call(uint32_t number) {
  const graph::Node& node = graph_.nodes[number];
  const Call& call = schedule_.calls[number];
  const std::span<const Use> uses = graph_.uses_of(node);
  const uint32_t axis = call.leader.axis;
  const Range frame = frame_of(call.leader.rows);
  if (call.routine->is_copy() && !graph_.is_partial(uses[0]) && !graph_.is_partial(uses[1]) &&
      schedule_.operands_of(node)[0].route == Route::InStep) {
    result_.parts[uses[1].writes] = {part_of(uses[0].reads).local, frame};
    return;
  }

  const std::vector<Piece> pieces = pieces_of(number, frame);
  std::vector<Use> outputs(uses.size());
  for (size_t port = 0; port < uses.size(); port++) {
    if (uses[port].writes == kNone) continue;
    if (pieces.empty()) keep_old_rows(call, uses[port], frame);
    if (uses[port].reads != kNone) outputs[port].writes = part_of(uses[port].reads).local;
  }
  for (const Piece& piece : pieces) {
    ir::Shape space = node.space;
    space.extents[axis] = piece.positions.count();
    for (size_t port = 0; port < uses.size(); port++) {
      const uint32_t value = uses[port].writes;
      if (value == kNone) continue;
      View view = graph_.view_of(node, uses[port]);
      view.box.origin[axis] += piece.positions.begin / call.leader.block + piece.turn;
      view.box.shape.extents[axis] = piece.positions.count() / call.leader.block;
      view = in_frame(view, axis, frame);
      Use& output = outputs[port];
      // Domains of one stream make one value between them.
      const size_t first = std::ranges::find(uses, value, &Use::writes) - uses.begin();
      if (first < port) {
        output = outputs[first];
      } else {
        const bool needs_old = !view.is_whole() || call.routine->ports[port].usage.reads;
        output.reads = !needs_old               ? kNone
                       : output.writes != kNone ? output.writes
                                                : new_part(value, frame).local;
        result_.parts[value] = new_part(value, frame);
        output.writes = result_.parts[value].local;
      }
      output.view = add_view(view, space);
    }
    add_piece(number, piece, outputs);
  }
}

// A box that does not span the axis may lie in the frame up to three times.
std::vector<Emitter::Piece> Emitter::pieces_of(uint32_t number, Range frame) const {
  const graph::Node& node = graph_.nodes[number];
  const Call& call = schedule_.calls[number];
  const Leader& leader = call.leader;
  const Range all{0, leader.rows};
  Range rows = call.can_wrap ? frame : frame & all;
  if (call.is_exact) rows = rows & rows_with(call.halo, leader.rows, rank(), ranks());
  for (uint32_t port = 0; port < node.routine->ports.size(); port++) {
    const Operand& operand = schedule_.operands_of(node)[port];
    if (operand.route == Route::InStep && is_positional(*call.routine, port))
      rows = rows & (frame - (operand.reach.offsets.low - leader.box.begin));
  }
  if (rows.is_empty()) return {};
  if (leader.box == all) return {{rows * leader.block}};
  std::vector<Piece> pieces;
  for (const int64_t turn : {int64_t{0}, -leader.rows, leader.rows}) {
    if (const Range positions = leader.positions(rows - turn); !positions.is_empty())
      pieces.push_back({positions, turn});
  }
  return pieces;
}

// For an output of which this rank computes nothing. It shares the old part only if a later
// exchange would fill both alike.
void Emitter::keep_old_rows(const Call& call, const Use& use, Range frame) {
  const auto meets_box = [&](int64_t turns) {
    return !(frame & (call.leader.box + turns * call.leader.rows)).is_empty();
  };
  const uint32_t old = use.reads != kNone ? part_of(use.reads).local : kNone;
  if (old != kNone && !meets_box(-1) && !meets_box(0) && !meets_box(1)) {
    result_.parts[use.writes] = {old, frame};
    return;
  }
  const uint32_t fresh = (result_.parts[use.writes] = new_part(use.writes, frame)).local;
  if (old == kNone) return;
  add_node(graph::Routine::copy(), result_.locals[fresh].shape,
           std::array{Use{.reads = old}, Use{.writes = fresh}});
}

void Emitter::add_piece(uint32_t number, const Piece& piece, std::span<const Use> outputs,
                        bool stores_elements) {
  const graph::Node& node = graph_.nodes[number];
  const Call& call = schedule_.calls[number];
  const uint32_t axis = call.leader.axis;
  const bool is_cut = call.way != Way::Whole;
  ir::Shape space = node.space;
  Localisation how{axis, is_cut && leaves_axis(piece.positions, space.extents[axis]),
                   stores_elements};
  const ir::PartScalar rows{static_cast<int32_t>(is_cut ? space.extents[axis] : 0),
                            static_cast<int32_t>(piece.positions.begin)};
  if (is_cut) space.extents[axis] = piece.positions.count();

  std::vector<Use> uses(outputs.begin(), outputs.end());
  std::vector<GatherScalar> gathers;
  for (uint32_t port = 0; port < uses.size(); port++) {
    const Use& given = graph_.uses_of(node)[port];
    if (given.writes != kNone) continue;
    const Operand& operand = schedule_.operands_of(node)[port];
    View view = graph_.view_of(node, given);
    const bool follows_instances = is_positional(*call.routine, port);
    if (follows_instances && is_cut) {
      view.box.origin[axis] += piece.positions.begin + piece.turn;
      view.box.shape.extents[axis] = space.extents[axis];
    }
    if (operand.route == Route::Unused) {
      uses[port] = {.view = follows_instances && is_cut ? kNone : add_view(view, space)};
      continue;
    }
    if (operand.route == Route::Direct || operand.route == Route::Gathered) {
      uses[port] = {.reads = given.reads, .view = add_view(view, space)};
      continue;
    }

    Part part = operand.route == Route::Fetched ? fetched_[port] : part_of(given.reads);
    if (part.local == kNone) part = new_part(given.reads, {0, 1});  // no instance gets there
    const Grid grid = arrays_[given.reads].grid();
    if (follows_instances) {
      view = in_frame(view, grid.axis, part.frame);
    } else {
      const bool is_in_step = operand.route == Route::InStep;
      const int64_t own_row = call.leader.box.begin + piece.positions.begin + piece.turn;
      const int64_t low = is_in_step ? own_row - part.frame.begin - (grid.rows - 1) / 2 : 0;
      const auto narrow = [](int64_t whole) { return static_cast<int32_t>(whole); };
      gathers.push_back({narrow(view.box.shape.extents[grid.axis]),
                         narrow(view.box.origin[grid.axis] - part.frame.begin), is_in_step ? 1 : 0,
                         narrow(low), narrow(grid.rows)});
      how.gathers.push_back(
          {port, grid.axis,
           leaves_axis(part.frame, grid.rows) && (is_in_step || operand.reach.wraps)});
      view.box.origin[grid.axis] = 0;
      view.box.shape.extents[grid.axis] = view.whole[grid.axis] = part.frame.count();
    }
    uses[port] = {.reads = part.local, .view = add_view(view, space)};
  }

  const bool is_as_given = !is_cut && how.gathers.empty();
  const graph::Routine& routine =
      is_as_given ? *call.routine : splitter_.routines_.localised(*call.routine, how);
  add_node(routine, space, uses);
  add_scalars(node);
  if (&routine == call.routine) return;
  add_scalar(rows);
  for (const GatherScalar& gather : gathers) add_scalar(gather);
}

}  // namespace freshet::split
