#include "backend/cpu/sweep/tile_runner.h"

#include <cstring>

namespace freshet::backend::cpu {
namespace {

// Gangs that start at a multiple of this load and store aligned vectors of 32-bit values.
constexpr int64_t kAlignedRun = 8;

}  // namespace

TileRunner::TileRunner(const Sweep& sweep, const plan::Step& step, const Tiling& tiling,
                       Runner& runner, bool streams_stores)
    : sweep_(sweep),
      pipeline_(sweep.pipeline()),
      step_(step),
      tiling_(tiling),
      runner_(runner),
      streams_stores_(streams_stores),
      planes_(pipeline_, tiling, step.space.extents) {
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
  Box whole{};
  for (uint32_t axis = 0; axis < kSweepRank; axis++) {
    whole.first[axis] = static_cast<int64_t>(tile % tiling_.counts[axis] * tiling_.size[axis]);
    whole.end[axis] =
        std::min<int64_t>(whole.first[axis] + tiling_.size[axis], step_.space.extents[axis]);
    tile /= tiling_.counts[axis];
  }
  planes_.move_to(whole);
  for (size_t i = 0; i < pipeline_.phases.size(); i++) {
    const Phase& phase = pipeline_.phases[i];
    const Box box = planes_.around_tile(phase.halo);
    if (phase.moves_streams) {
      for_each_piece(box, [&](const Piece& piece) { move_streams(i, piece); });
    } else {
      compute(i, box);
    }
    for (const uint32_t made : phase.made) planes_.pad(memory_.host, pipeline_.planes[made], box);
  }
}

// Pieces come from left to right.
template <class Visit>
void TileRunner::for_each_piece(const Box& box, const Visit& visit) const {
  Piece piece{};
  const auto along = [&](uint32_t axis, const auto& inner) {
    const int64_t extent = step_.space.extents[axis];
    for (int64_t first = box.first[axis]; first < box.end[axis]; first = piece.box.end[axis]) {
      piece.position[axis] = wrapped(first, extent);
      piece.box.first[axis] = first;
      piece.box.end[axis] = std::min(box.end[axis], first + extent - piece.position[axis]);
      inner();
    }
  };
  along(2, [&] { along(1, [&] { along(0, [&] { visit(piece); }); }); });
}

// Streams have no room for whole gangs, so this is an ordinary step over a box of each operand.
void TileRunner::move_streams(size_t phase, const Piece& piece) {
  const Executable& executable = sweep_.executable(phase);
  plan::Shape shape{.rank = kSweepRank};
  for (uint32_t axis = 0; axis < kSweepRank; axis++) shape.extents[axis] = piece.box.extent(axis);
  for (const Stream& stream : executable.blueprint.streams) {
    const auto [is_plane, index] = pipeline_.phases[phase].operands[stream.binding];
    plan::Operand& operand = operands_[stream.binding];
    if (is_plane) {
      operand.first = {&memory_, planes_.offset_of(pipeline_.planes[index], piece.box.first)};
      operand.enclosing = {static_cast<uint32_t>(planes_.stride(1)),
                           static_cast<uint32_t>(planes_.stride(2) / planes_.stride(1)), 1};
    } else {
      operand = step_.operands[index];
      for (uint32_t axis = 0; axis < kSweepRank; axis++) {
        operand.first.offset += piece.position[axis] * operand.stride(axis) * stream.element_size;
      }
    }
    operand.shape = shape;
  }
  const plan::Step step{.space = shape, .operands = operands_};
  runner_.bind(executable, step, streams_stores_ && pipeline_.phases[phase].made.empty());
  runner_.run(0, shape.count());
}

// Rows are rounded out to whole gangs. What the spare lanes store is never looked at, or else is
// overwritten by the next piece. Only a loop could be harmed by what they load: it might never end.
void TileRunner::compute(size_t phase, const Box& box) {
  for (const auto [from, to, bytes] : pipeline_.phases[phase].scalars) {
    std::memcpy(scalars_ + to, step_.scalars + from, bytes);
  }
  const Blueprint& blueprint = sweep_.executable(phase).blueprint;
  const auto run_piece = [&](Piece piece) {
    const auto start_at = [&](int64_t first) {
      piece.position[0] += first - piece.box.first[0];
      piece.box.first[0] = first;
    };
    if (!blueprint.has_loops) {
      if (piece.box.first[0] == box.first[0]) start_at(box.first[0] & -kAlignedRun);
      return compute_gangs(phase, piece, blueprint.lanes);
    }
    const uint32_t tail = piece.box.extent(0) % blueprint.lanes;
    Piece head = piece;
    head.box.end[0] -= tail;
    if (head.box.extent(0) != 0) compute_gangs(phase, head, blueprint.lanes);
    start_at(head.box.end[0]);
    if (tail != 0) compute_gangs(phase, piece, tail);
  };
  if (blueprint.uses_position) {
    for_each_piece(box, run_piece);
  } else {
    run_piece({box, box.first});
  }
}

void TileRunner::compute_gangs(size_t phase, const Piece& piece, uint32_t active_lanes) {
  const Executable& executable = sweep_.executable(phase);
  const Blueprint& blueprint = executable.blueprint;
  const std::vector<Phase::Operand>& operands = pipeline_.phases[phase].operands;
  for (const Table& table : blueprint.tables) {
    views_[table.binding] =
        view_of(step_.operands[operands[table.binding].index], table.element_size);
  }
  tile_.width = divide_up(piece.box.extent(0), blueprint.lanes) * blueprint.lanes;
  tile_.rows = piece.box.extent(1);
  tile_.active_lanes = active_lanes;
  for (uint32_t axis = 0; axis < kSweepRank; axis++) tile_.origin[axis] = piece.position[axis];
  for (Point layer = piece.box.first; layer[2] < piece.box.end[2]; layer[2]++, tile_.origin[2]++) {
    for (const Stream& stream : blueprint.streams) {
      const Plane& plane = pipeline_.planes[operands[stream.binding].index];
      views_[stream.binding] = {.first = memory_.host + planes_.offset_of(plane, layer),
                                .pitches = {planes_.stride(1) * plane.element_size,
                                            planes_.stride(2) * plane.element_size}};
    }
    executable.run(&tile_);
  }
}

}  // namespace freshet::backend::cpu
