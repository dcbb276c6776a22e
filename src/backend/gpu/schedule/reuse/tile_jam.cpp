#include "backend/gpu/schedule/reuse/tile_jam.h"

#include <algorithm>

namespace freshet::backend::gpu::schedule::reuse {

using ir::Instr;
using ir::Op;
using ir::Type;
using ir::Value;
using ir::Values;

Values TileJam::nested(const std::function<Values()>& fill) { return tile_.numbering.nested(fill); }

// An instance beyond the space might never leave of its own accord.
Value TileJam::must_leave(const Cells& cells, ir::Axes parted) {
  return frame_.apply(Op::Not, {cells.front()->is_inside(parted)});
}

Values TileJam::run_first_trips(const Instr& instr, const Cells& cells, const Values& carried) {
  const UniformLoop* uniform = tile_.sharing.uniform_loop(instr);
  if (uniform == nullptr) return carried;
  const UniformLoop& loop = *uniform;
  const Blocking& blocking = tile_.blocking;
  const uint32_t depth = staged_depth(loop.panels, blocking, frame_.limits());
  const uint32_t unroll = std::min(loop.unroll(blocking), depth > 0 ? depth : UINT32_MAX);
  if (depth == 0 && unroll == 1) return carried;

  Probe probe(tile_, loop.counted, *cells.front(), tile_.origin, {});
  const Value sure = loop.counted.sure_trips(frame_, [&](Value v) { return probe.evaluate(v); });
  const Count count{frame_.integer(Type::U32, 0),
                    frame_.sub(sure, frame_.with(Op::Rem, sure, unroll)), unroll};
  if (depth > 0) return run_staged(loop, cells, carried, count, depth);
  return run_unrolled(loop.counted.body(), cells, carried, count, nullptr);
}

// Each chunk is fetched while the one before it is in use.
Values TileJam::run_staged(const UniformLoop& loop, const Cells& cells, const Values& carried,
                           const Count& count, uint32_t depth) {
  const auto all_chunks = [&] {
    Staging staging(tile_, loop, *cells.front(), count.end, depth);
    staging.publish(count.first, staging.fetch(count.first));
    return repeat({count.first, count.end, depth}, carried, [&](Value trip, const Values& before) {
      const Value next = frame_.with(Op::Add, trip, depth);
      const Values words = staging.fetch(next);
      const Value row = staging.row_of(trip);
      const Value length = frame_.with(Op::Min, frame_.sub(count.end, trip), depth);
      const Count rows{row, frame_.add(row, length), count.stride};
      const ir::Block& body = loop.counted.body();
      // A loop, even of one trip, keeps the compiler from moving the fetch down.
      const bool is_straight = tile_.blocking.fetch == Fetch::Among && count.stride == depth;
      Values after = is_straight ? run_trips(body, cells, before, rows, &staging)
                                 : run_unrolled(body, cells, before, rows, &staging);
      staging.publish(next, words);
      return after;
    });
  };
  return frame_.branch(
      frame_.less(count.first, count.end), [&] { return nested(all_chunks); },
      [&] { return carried; });
}

// With staging, the count is of its rows.
Values TileJam::run_unrolled(const ir::Block& body, const Cells& cells, const Values& carried,
                             const Count& count, Staging* staging) {
  return repeat(count, carried, [&](Value first, const Values& before) {
    return run_trips(body, cells, before, {first, count.end, count.stride}, staging);
  });
}

// Those of the count's first stride.
Values TileJam::run_trips(const ir::Block& body, const Cells& cells, Values carried,
                          const Count& count, Staging* staging) {
  for (uint32_t later = 0; later < count.stride; later++) {
    deal(cells, body.params, carried);
    for (const Instr& instr : body.instrs) {
      if (staging != nullptr && staging->serve(instr, cells, count.first, later)) continue;
      if (instr.op != Op::Exit) run(instr, cells);
    }
    carried = collect(cells, body.yields, body.params);
  }
  return carried;
}

Values TileJam::repeat(const Count& count, const Values& carried,
                       const std::function<Values(Value, const Values&)>& step) {
  Values first = carried;
  first.push_back(count.first);
  return frame_.loop(first, [&](Values values) {
    const Value counter = values.back();
    values.pop_back();
    frame_.exit(frame_.apply(Op::Le, {count.end, counter}), values);
    Values next = nested([&] { return step(counter, values); });
    next.push_back(frame_.with(Op::Add, counter, count.stride));
    return next;
  });
}

}  // namespace freshet::backend::gpu::schedule::reuse
