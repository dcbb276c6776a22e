#include "backend/gpu/schedule/sweep/patch.h"

#include "backend/gpu/schedule/sweep/spaced.h"

namespace freshet::backend::gpu::schedule::sweep {
namespace {

using ir::Op;
using ir::Type;
using ir::Value;
using ir::Values;
using Kind = Quantity::Kind;

Quantity number(uint32_t value) { return {Kind::Constant, Type::U32, value}; }
Quantity extent(uint32_t axis) { return {Kind::SpaceExtent, Type::U32, 0, axis}; }

Quantity figure(uint64_t Geometry::* member) {
  return {.kind = Kind::Figure, .type = Type::U32, .figure = member};
}

Quantity combined(Op op, Quantity a, Quantity b) {
  return computed(op, Type::U32, {std::move(a), std::move(b)});
}

Value both(ThreadFrame& frame, Value a, Value b) { return frame.apply(Op::And, {a, b}); }

// Whether `length` positions from `first` on are all in the space.
Value lies_inside(ThreadFrame& frame, uint32_t axis, Value first, Value length) {
  const Value size = frame.argument(extent(axis));
  return both(frame, frame.less(first, size),
              frame.apply(Op::Le, {frame.add(first, length), size}));
}

}  // namespace

Placement::Placement(ThreadFrame& frame, const Cover& cover)
    : thread(frame.thread(Type::U32)),
      lane(frame.with(Op::Rem, thread, cover.blocking.threads[0])),
      line(frame.with(Op::Div, thread, cover.blocking.threads[0])),
      owns_line(frame.boolean(true)),
      owns(owns_line),
      is_interior(owns) {
  const Blocking& blocking = cover.blocking;
  Value group = frame.group(Type::U32);
  for (uint32_t axis = 0; axis < cover.spread_axes(); axis++) {
    const uint32_t cells = blocking.cells[axis];
    const uint32_t owned = cover.owned(axis);
    const uint32_t halo = cover.halo_threads_before(axis);
    Value tile = group;
    if (axis + 1 < cover.rank) {
      const Quantity padded = combined(Op::Add, extent(axis), number(owned - 1));
      const Division split = frame.divide(group, combined(Op::Div, padded, number(owned)));
      tile = split.remainder;
      group = split.quotient;
    }
    const Value along = axis == 0 ? lane : line;
    const Value start = frame.with(Op::Sub, frame.with(Op::Mul, tile, owned), halo * cells);
    first[axis] = frame.add(start, frame.with(Op::Mul, along, cells));
    const Value is_inner =
        frame.with(Op::Lt, frame.with(Op::Sub, along, halo), cover.owning_threads(axis));
    owns = both(frame, owns, is_inner);
    if (axis != 0) owns_line = is_inner;
    const Value width = frame.integer(Type::U32, cells * blocking.threads[axis]);
    is_interior = both(frame, is_interior, lies_inside(frame, axis, start, width));
  }
  if (!blocking.streams()) return;

  const uint32_t axis = cover.stream_axis();
  const auto start_of = [&](Value band) {
    const Value longer = frame.argument(figure(&Geometry::longer_bands));
    const Value shift = frame.argument(figure(&Geometry::band_shift));
    const Value top = frame.add(frame.mul(band, frame.argument(figure(&Geometry::band_rows))),
                                frame.apply(Op::Min, {band, longer}));
    const Value row = frame.sub(frame.apply(Op::Max, {top, shift}), shift);
    return frame.apply(Op::Min, {row, frame.argument(extent(axis))});
  };
  first[axis] = start_of(group);
  rows = frame.sub(start_of(frame.with(Op::Add, group, 1)), first[axis]);
  const uint32_t beyond = cover.halo.after[axis] + blocking.prefetch + blocking.unroll;
  is_interior = lies_inside(frame, axis, frame.with(Op::Sub, first[axis], cover.warm_up_rows()),
                            frame.with(Op::Add, rows, cover.warm_up_rows() + beyond));
}

Patch::Patch(ThreadFrame& frame, const Cover& cover, const Placement& placement, bool is_interior)
    : frame_(frame), cover_(cover), placement_(placement), is_interior_(is_interior) {
  for (uint32_t axis = 0; axis < cover.rank; axis++) {
    const bool streams = is_streamed(axis);
    origin_[axis] = frame.with(Op::Sub, placement.first[axis], streams ? cover.warm_up_rows() : 0);
    const uint32_t halo = streams ? cover.warm_up_rows()
                                  : cover.halo_threads_before(axis) * cover.blocking.cells[axis];
    origin_[axis] = brought_inside(axis, origin_[axis], halo);
  }
}

// The space may be smaller than the halo, and then wraps several times.
Value Patch::brought_inside(uint32_t axis, Value position, uint32_t most_before) {
  if (!meets_edge(axis)) return position;
  const Quantity turns =
      combined(Op::Div, combined(Op::Add, extent(axis), number(most_before - 1)), extent(axis));
  const Value lifted =
      frame_.add(position, frame_.argument(combined(Op::Mul, turns, extent(axis))));
  return frame_.divide(lifted, extent(axis), false).remainder;
}

std::vector<Spot> Patch::cells(int32_t row) const {
  std::vector<Spot> spots;
  for (int32_t y = 0; y < cover_.blocking.cells[1]; y++) {
    for (int32_t x = 0; x < cover_.blocking.cells[0]; x++) {
      spots.push_back({x, y, 0});
      if (cover_.blocking.streams()) spots.back()[stream_axis()] = row;
    }
  }
  return spots;
}

std::pair<Spot, Spot> Patch::holder_of(const Spot& spot) const {
  Spot threads = {};
  Spot own = spot;
  for (uint32_t axis = 0; axis < cover_.spread_axes(); axis++) {
    const int32_t cells = cover_.blocking.cells[axis];
    own[axis] = (spot[axis] % cells + cells) % cells;
    threads[axis] = (spot[axis] - own[axis]) / cells;
  }
  return {threads, own};
}

void Patch::resume(const Values& progress) {
  rows_done_ = progress[0];
  origin_[stream_axis()] = progress[1];
}

Values Patch::advanced(uint32_t rows) {
  return {frame_.with(Op::Add, rows_done_, rows),
          wrapped(stream_axis(), origin_[stream_axis()], rows)};
}

Value Patch::is_finished(const Values& progress) {
  const Value all = frame_.with(Op::Add, placement_.rows, cover_.warm_up_rows());
  return frame_.apply(Op::Le, {all, progress[0]});
}

// The host reduces the distance, so that the sum passes the edge at most once.
Value Patch::wrapped(uint32_t axis, Value position, uint32_t distance) {
  if (!meets_edge(axis) || distance == 0) return frame_.with(Op::Add, position, distance);
  const Value sum =
      frame_.add(position, frame_.argument(combined(Op::Rem, number(distance), extent(axis))));
  return frame_.apply(Op::Min, {sum, frame_.sub(sum, frame_.argument(extent(axis)))});
}

Value Patch::position(const Spot& spot, uint32_t axis) {
  if (!is_streamed(axis) && is_unbroken()) return frame_.with(Op::Add, origin_[axis], spot[axis]);
  return wrapped(axis, origin_[axis], spot[axis]);
}

InstanceSite Patch::site(const Spot& spot) {
  InstanceSite site;
  site.position.fill(frame_.integer(Type::U32, 0));
  for (uint32_t axis = 0; axis < cover_.rank; axis++) site.position[axis] = position(spot, axis);
  return site;
}

bool Patch::is_clear_of_edge(const Spot& from, uint32_t axis, int32_t step) const {
  if (!meets_edge(axis)) return true;
  const int32_t to = from[axis] + step;
  return !is_streamed(axis) && is_unbroken() && to >= 0 && to < cover_.blocking.cells[axis];
}

// No value if that is certain.
Value Patch::stays_inside(const Spot& from, uint32_t axis, int32_t step) {
  if (is_clear_of_edge(from, axis, step)) return {};
  return frame_.less(frame_.with(Op::Add, position(from, axis), step),
                     frame_.argument(extent(axis)));
}

Value Patch::look(const Spot& from, ir::Offset offset,
                  const std::function<Value(const Spot&)>& fetch) {
  Spot to = from;
  for (uint32_t axis = 0; axis < cover_.rank; axis++) {
    const int8_t step = offset.steps[axis];
    to[axis] += step;
    if (step == 0 || offset.wraps[axis]) continue;
    const Value is_inside = stays_inside(from, axis, step);
    if (!is_inside) continue;
    ir::Offset nearer = offset;
    nearer.steps[axis] = static_cast<int8_t>(step < 0 ? step + 1 : step - 1);
    offset.wraps[axis] = true;
    const Value far = look(from, offset, fetch);
    return frame_.select(is_inside, far, look(from, nearer, fetch));
  }
  return fetch(to);
}

Run Patch::run_at(uint32_t param, std::span<const Value> position, uint32_t length) {
  Run run = frame_.element_at(param, position.first(cover_.rank));
  run.length = length;
  if (length > 1) run.aligned = frame_.variant().rows_aligned;
  return run;
}

std::vector<Values> Patch::load(uint32_t param, int32_t row, const std::vector<bool>& wanted) {
  const std::vector<Spot> spots = cells(row);
  if (SpacedOperand coarse(frame_, cover_, param); !coarse.is_dense()) {
    return coarse.load(spots, is_unbroken(), [&](const Spot& spot) { return site(spot); }, wanted);
  }
  std::vector<Values> elements;
  for (size_t i = 0; i < spots.size(); i += run_length()) {
    const Run run = run_at(param, site(spots[i]).position, run_length());
    for (Values& fields : schedule::load(frame_, run, wanted))
      elements.push_back(std::move(fields));
  }
  return elements;
}

void Patch::store(uint32_t param, int32_t row, std::span<const Values> elements) {
  const std::vector<Spot> spots = cells(row);
  for (size_t i = 0; i < spots.size(); i += run_length()) {
    const Value x = frame_.with(Op::Add, placement_.first[0], spots[i][0]);
    store_at(param, spots[i], x, placement_.owns, elements.subspan(i, run_length()));
  }
}

void Patch::store_interleaved(uint32_t param, int32_t row, std::span<const Values> elements) {
  const uint32_t width = cover_.blocking.cells[0];
  const Value start =
      frame_.sub(placement_.first[0], frame_.with(Op::Mul, placement_.thread, width));
  for (uint32_t i = 0; i < width; i++) {
    const Value column = frame_.with(Op::Add, placement_.thread, i * cover_.blocking.threads[0]);
    const Value place = frame_.with(Op::Sub, column, cover_.halo_threads_before(0) * width);
    store_at(param, cells(row).front(), frame_.add(start, column),
             frame_.with(Op::Lt, place, cover_.owned(0)), elements.subspan(i, 1));
  }
}

Values Patch::place_of(const Spot& spot, Value& owns) {
  Values position(cover_.rank, frame_.integer(Type::U32, 0));
  for (uint32_t axis = 1; axis < cover_.rank; axis++) {
    if (is_streamed(axis)) {
      const int64_t past_warm_up = int64_t{spot[axis]} - cover_.warm_up_rows();
      const Value nth = frame_.with(Op::Add, rows_done_, past_warm_up);
      position[axis] = frame_.add(placement_.first[axis], nth);
      owns = both(frame_, owns, frame_.less(nth, placement_.rows));
    } else {
      position[axis] = frame_.with(Op::Add, placement_.first[axis], spot[axis]);
      if (!meets_edge(axis)) continue;
      owns = both(frame_, owns, frame_.less(position[axis], frame_.argument(extent(axis))));
    }
  }
  return position;
}

Value Patch::is_column(Value x) {
  return meets_edge(0) ? frame_.less(x, frame_.argument(extent(0))) : frame_.boolean(true);
}

void Patch::store_at(uint32_t param, const Spot& spot, Value x, Value owns,
                     std::span<const Values> elements) {
  owns = both(frame_, owns, is_column(x));
  Values position = place_of(spot, owns);
  position[0] = x;
  if (SpacedOperand coarse(frame_, cover_, param); !coarse.is_dense())
    return coarse.store(spot, position, owns, elements);
  const Run run = run_at(param, position, elements.size());
  frame_.when(owns, [&] { schedule::store(frame_, run, elements); });
}

Value Patch::line_start(const Transposer& transposer) {
  const Value own = frame_.with(Op::Mul, placement_.lane, transposer.line().cells);
  return frame_.with(Op::Sub, frame_.sub(placement_.first[0], own), transposer.line().lead);
}

// In a type that can count the words of a row.
Value Patch::as_column(Value x) {
  return frame_.convert(cover_.blocking.streams() ? Type::U32 : Type::U64, x);
}

Values Patch::fetch_line(uint32_t param, const Spot& spot, Transposer& transposer) {
  Coordinates position = site(spot).position;
  position[0] = frame_.integer(Type::U32, 0);
  const uint32_t before =
      cover_.halo_threads_before(0) * transposer.line().cells + transposer.line().lead;
  const auto column = [&](Value element) {
    return as_column(brought_inside(0, frame_.add(line_start(transposer), element), before));
  };
  return transposer.fetch({run_at(param, position, 1), column});
}

void Patch::flush_line(uint32_t param, const Spot& spot, Transposer& transposer, uint32_t array) {
  Value owns = placement_.owns_line;
  const Run row = run_at(param, place_of(spot, owns), 1);
  const auto x_of = [&](Value element) { return frame_.add(line_start(transposer), element); };
  transposer.flush(array, {row, [&](Value element) { return as_column(x_of(element)); }},
                   cover_.halo_threads_before(0) * transposer.line().cells + transposer.line().lead,
                   cover_.owned(0),
                   [&](Value element) { return both(frame_, owns, is_column(x_of(element))); });
}

}  // namespace freshet::backend::gpu::schedule::sweep
