#include "backend/cpu/sweep/tile_runner.h"

#include <cstring>
#include <utility>

#include "backend/cpu/sweep/spaced.h"

namespace freshet::backend::cpu {
namespace {

// Gangs that start at a multiple of this load and store aligned vectors of 32-bit values.
constexpr int64_t kAlignedRun = 8;

}  // namespace

TileRunner::TileRunner(const Sweep& sweep, const plan::Step& step, const TileSet& tiles,
                       Runner& runner, std::byte* partials, bool is_large)
    : sweep_(sweep),
      pipeline_(sweep.pipeline()),
      step_(step),
      tiles_(tiles),
      runner_(runner),
      partials_(partials),
      is_large_(is_large),
      planes_(pipeline_, tiles.tiling(), step.space.extents, sweep.widest_gang()) {
  uint64_t array_bytes = 0;
  uint32_t scalar_bytes = 0;
  uint32_t operands = 0;
  for (size_t i = 0; i < pipeline_.phases.size(); i++) {
    array_bytes = std::max(array_bytes, sweep.executable(i).blueprint.array_bytes);
    scalar_bytes = std::max(scalar_bytes, pipeline_.phases[i].kernel.scalar_bytes);
    operands = std::max(operands, pipeline_.phases[i].kernel.operand_count);
  }
  memory_.host = runner.planes.reserve(planes_.bytes() + array_bytes + scalar_bytes +
                                       operands * (sizeof(View) + sizeof(plan::Operand)));
  tile_.arrays = memory_.host + planes_.bytes();
  tile_.scalars = scalars_ = tile_.arrays + array_bytes;
  tile_.views = views_ = reinterpret_cast<View*>(scalars_ + scalar_bytes);
  operands_ = reinterpret_cast<plan::Operand*>(views_ + operands);
  tile_.space = step.space.extents;
}

void TileRunner::run(uint64_t tile) {
  work_ = tiles_[tile];
  if (work_.stored.count == 0) return;
  planes_.move_to(work_.computed);
  for (size_t i = 0; i < pipeline_.phases.size(); i++) {
    const Phase& phase = pipeline_.phases[i];
    const Box box = planes_.around_tile(phase.halo);
    if (phase.moves_streams) {
      move_streams(i, box);
    } else if (phase.folds()) {
      fold(i);
    } else {
      compute(i, box);
    }
    for (const uint32_t made : phase.made) planes_.pad(memory_.host, pipeline_.planes[made], box);
  }
}

void TileRunner::finish_totals() {
  for (size_t i = 0; i < pipeline_.phases.size(); i++) {
    if (!pipeline_.phases[i].folds()) continue;
    finish_total(sweep_.executable(i), folding_step(i, {.end = {1, 1, 1}}), runner_, partials_of(i),
                 tiles_.partial_count());
  }
}

template <class Visit>
void TileRunner::for_each_piece(Box box, uint32_t axis, const Visit& visit) const {
  const int64_t extent = step_.space.extents[axis];
  for (const int64_t end = box.end[axis]; box.first[axis] < end; box.first[axis] = box.end[axis]) {
    box.end[axis] = std::min(end, box.first[axis] + extent - wrapped(box.first[axis], extent));
    visit(box);
  }
}

void TileRunner::move_streams(size_t phase, const Box& box) {
  for_each_piece(box, 2, [&](const Box& layers) {
    for_each_piece(layers, 1, [&](const Box& rows) {
      for_each_piece(rows, 0, [&](const Box& piece) { move_piece(phase, piece); });
    });
  });
}

// Streams have no room for whole gangs, so this is an ordinary step over a box of each operand.
void TileRunner::move_piece(size_t phase, const Box& piece) {
  const Executable& executable = sweep_.executable(phase);
  const plan::Shape shape = piece.shape();
  for (const Stream& stream : executable.blueprint.streams) {
    const auto [is_plane, index] = pipeline_.phases[phase].operands[stream.binding];
    plan::Operand& operand = operands_[stream.binding];
    if (is_plane) {
      operand = operand_of(pipeline_.planes[index], piece);
      continue;
    }
    operand = step_.operands[index];
    for (uint32_t axis = 0; axis < kSweepRank; axis++) {
      const int64_t position = wrapped(piece.first[axis], step_.space.extents[axis]);
      operand.first.offset += position * operand.stride(axis) * stream.element_size;
    }
    operand.shape = shape;
  }
  const plan::Step step{.space = shape, .operands = operands_};
  const bool packs = pipeline_.phases[phase].packs();
  SpacedPiece spaced(step_, pipeline_.phases[phase], executable.blueprint.streams, piece);
  const bool is_far = !spaced.stretch(runner_.spaced, operands_);
  runner_.bind(executable, step,
               {.prefetches = is_far && !packs, .streams_stores = is_far && is_large_ && packs});
  const InstanceRun run = packs ? work_.stored : InstanceRun{0, shape.count()};
  runner_.run(run.first, run.count);
  spaced.thin(operands_);  // the whole piece, since no sweep with totals has a spaced operand
}

plan::Operand TileRunner::operand_of(const Plane& plane, const Box& box) {
  return {{&memory_, planes_.offset_of(plane, box.first)},
          box.shape(),
          {static_cast<uint32_t>(planes_.stride(1)),
           static_cast<uint32_t>(planes_.stride(2) / planes_.stride(1)), 1}};
}

void TileRunner::copy_scalars(size_t phase) {
  for (const auto [from, to, bytes] : pipeline_.phases[phase].scalars) {
    std::memcpy(scalars_ + to, step_.scalars + from, bytes);
  }
}

plan::Step TileRunner::folding_step(size_t phase, const Box& box) {
  copy_scalars(phase);
  plan::Operand* operand = operands_;
  for (const auto [is_plane, index] : pipeline_.phases[phase].operands)
    *operand++ = is_plane ? operand_of(pipeline_.planes[index], box) : step_.operands[index];
  return {.space = box.shape(), .operands = operands_, .scalars = scalars_};
}

std::byte* TileRunner::partials_of(size_t phase) const {
  return partials_ + sweep_.partials_offset(phase, tiles_.partial_count());
}

void TileRunner::fold(size_t phase) {
  if (work_.folded.count == 0) return;
  const Executable& executable = sweep_.executable(phase);
  fold_parts(executable, folding_step(phase, work_.counted), runner_, work_.parts, work_.folded,
             partials_of(phase) + work_.first_partial * executable.blueprint.target->element_size);
}

// Gangs run in the order of their addresses, since they store over what earlier ones loaded.
void TileRunner::compute(size_t phase, const Box& box) {
  copy_scalars(phase);
  for (const Table& table : sweep_.executable(phase).blueprint.tables) {
    const uint32_t binding = pipeline_.phases[phase].operands[table.binding].index;
    views_[table.binding] = view_of(step_.operands[binding], table.element_size);
  }
  for (Box layer = box; layer.first[2] < box.end[2]; layer.first[2]++) {
    for_each_piece(layer, 1, [&](const Box& rows) { compute_rows(phase, rows); });
  }
}

// Rows are rounded out to whole gangs, and what the spare lanes store is never looked at. Only a
// loop could be harmed by what they load: it might never end.
void TileRunner::compute_rows(size_t phase, const Box& rows) {
  const Blueprint& blueprint = sweep_.executable(phase).blueprint;
  const uint32_t lanes = blueprint.lanes;
  if (!blueprint.has_loops) {
    return compute_gangs(phase, rows, rows.first[0] & (kAlignedRun - 1), lanes);
  }
  const uint32_t rest = rows.extent(0) % lanes;
  for (Box head = rows; head.first[1] < rows.end[1]; head.first[1]++) {
    head.end[1] = head.first[1] + 1;
    head.end[0] = rows.end[0] - rest;
    Box tail = head;
    tail.first[0] = std::exchange(tail.end[0], rows.end[0]);
    if (head.extent(0) != 0) compute_gangs(phase, head, 0, lanes);
    if (rest != 0) compute_gangs(phase, tail, 0, rest);
  }
}

// Runs the piece's first layer, starting `lead` instances before it.
void TileRunner::compute_gangs(size_t phase, const Box& piece, int64_t lead,
                               uint32_t active_lanes) {
  const Executable& executable = sweep_.executable(phase);
  const uint32_t lanes = executable.blueprint.lanes;
  tile_.width = (lead + piece.extent(0) + lanes - 1) & ~uint64_t{lanes - 1};
  tile_.rows = piece.extent(1);
  tile_.active_lanes = active_lanes;
  for (uint32_t axis = 0; axis < kSweepRank; axis++) {
    tile_.origin[axis] = wrapped(piece.first[axis], step_.space.extents[axis]);
  }
  tile_.origin[0] -= lead;
  for (const Stream& stream : executable.blueprint.streams) {
    const Plane& plane = pipeline_.planes[pipeline_.phases[phase].operands[stream.binding].index];
    const uint64_t size = plane.element_size;
    views_[stream.binding] = {
        .first = memory_.host + planes_.offset_of(plane, piece.first) - lead * size,
        .pitches = {planes_.stride(1) * size, planes_.stride(2) * size}};
  }
  executable.run(&tile_);
}

}  // namespace freshet::backend::cpu
