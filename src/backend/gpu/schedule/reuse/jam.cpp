#include "backend/gpu/schedule/reuse/jam.h"

#include <algorithm>

namespace freshet::backend::gpu::schedule::reuse {
namespace {

using ir::Axes;
using ir::Instr;
using ir::Op;
using ir::Type;
using ir::Value;
using ir::Values;

// The sets of cells that are at one position along these axes.
std::map<Pair, Cells> split(const Cells& cells, Axes axes) {
  std::map<Pair, Cells> parts;
  for (Cell* cell : cells) {
    const auto along = [&](uint32_t axis) { return (axes >> axis & 1) * cell->offset()[axis]; };
    parts[{along(1), along(0)}].push_back(cell);
  }
  return parts;
}

}  // namespace

void Jam::run(const Instr& instr, const Cells& cells, Axes parted) {
  if (instr.blocks.empty()) {
    for (Cell* cell : cells) cell->run(instr);
    return;
  }
  const Axes parting = study_.parting_axes(instr);
  for (const auto& [place, part] : split(cells, parting)) {
    if (instr.op == Op::If) {
      run_if(instr, part, parted | parting);
    } else {
      run_loop(instr, part, parted | parting);
    }
  }
}

void Jam::run_if(const Instr& instr, const Cells& cells, Axes parted) {
  const auto arm = [&](const ir::Block& block) {
    return tile_.numbering.nested([&] {
      for (const Instr& inner : block.instrs) run(inner, cells, parted);
      return collect(cells, block.yields, instr.results);
    });
  };
  const Values results = frame_.branch(
      cells.front()->mapped(instr.args[0]), [&] { return arm(instr.blocks[0]); },
      [&] { return arm(instr.blocks[1]); });
  deal(cells, instr.results, results);
}

// The loop as it was written takes whatever trips the faster forms have left.
void Jam::run_loop(const Instr& loop, const Cells& cells, Axes parted) {
  const ir::Block& body = loop.blocks[0];
  Values first = collect(cells, loop.args, body.params);
  if (const SteadyLoop* steady = study_.steady(loop)) first = run_sure_trips(*steady, cells, first);

  // An instance beyond the space might never leave of its own accord.
  const Value is_outside = frame_.apply(Op::Not, {cells.front()->is_inside(parted)});
  const auto trip = [&] {
    for (const Instr& instr : body.instrs) {
      if (instr.op != Op::Exit) {
        run(instr, cells, parted);
        continue;
      }
      frame_.exit(frame_.apply(Op::Or, {cells.front()->mapped(instr.args[0]), is_outside}),
                  collect(cells, std::span(instr.args).subspan(1), loop.results));
    }
    return collect(cells, body.yields, body.params);
  };
  deal(cells, loop.results, frame_.loop(first, [&](const Values& carried) {
    deal(cells, body.params, carried);
    return tile_.numbering.nested(trip);
  }));
}

Values Jam::run_sure_trips(const SteadyLoop& loop, const Cells& cells, const Values& carried) {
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
Values Jam::run_staged(const SteadyLoop& loop, const Cells& cells, const Values& carried,
                       const Count& count, uint32_t depth) {
  const auto all_chunks = [&] {
    Stage stage(tile_, loop, *cells.front(), count.end, depth);
    stage.publish(count.first, stage.fetch(count.first));
    return repeat({count.first, count.end, depth}, carried, [&](Value trip, const Values& before) {
      const Value next = frame_.with(Op::Add, trip, depth);
      const Values words = stage.fetch(next);
      const Value row = stage.row_of(trip);
      const Value length = frame_.with(Op::Min, frame_.sub(count.end, trip), depth);
      const Count rows{row, frame_.add(row, length), count.stride};
      Values after = run_unrolled(loop.counted.body(), cells, before, rows, &stage);
      stage.publish(next, words);
      return after;
    });
  };
  return frame_.branch(
      frame_.less(count.first, count.end), [&] { return tile_.numbering.nested(all_chunks); },
      [&] { return carried; });
}

// With a stage, the count is of its rows.
Values Jam::run_unrolled(const ir::Block& body, const Cells& cells, const Values& carried,
                         const Count& count, Stage* stage) {
  return repeat(count, carried, [&](Value row, Values values) {
    for (uint32_t later = 0; later < count.stride; later++) {
      deal(cells, body.params, values);
      for (const Instr& instr : body.instrs) {
        if (stage != nullptr && stage->serve(instr, cells, row, later)) continue;
        if (instr.op != Op::Exit) run(instr, cells);
      }
      values = collect(cells, body.yields, body.params);
    }
    return values;
  });
}

Values Jam::repeat(const Count& count, const Values& carried,
                   const std::function<Values(Value, const Values&)>& step) {
  Values first = carried;
  first.push_back(count.first);
  return frame_.loop(first, [&](Values values) {
    const Value counter = values.back();
    values.pop_back();
    frame_.exit(frame_.apply(Op::Le, {count.end, counter}), values);
    Values next = tile_.numbering.nested([&] { return step(counter, values); });
    next.push_back(frame_.with(Op::Add, counter, count.stride));
    return next;
  });
}

Values Jam::collect(const Cells& cells, std::span<const Value> from, const Values& to) {
  Values collected;
  for (size_t i = 0; i < to.size(); i++) {
    for (const auto& [place, part] : split(cells, study_.axes(to[i]))) {
      collected.push_back(part.front()->mapped(from[i]));
    }
  }
  return collected;
}

void Jam::deal(const Cells& cells, const Values& to, const Values& collected) {
  auto next = collected.begin();
  for (Value value : to) {
    for (const auto& [place, part] : split(cells, study_.axes(value))) {
      for (Cell* cell : part) cell->set(value, *next);
      ++next;
    }
  }
}

}  // namespace freshet::backend::gpu::schedule::reuse
