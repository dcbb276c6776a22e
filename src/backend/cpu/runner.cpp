#include "backend/cpu/runner.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "backend/host/memory.h"

namespace freshet::backend::cpu {
namespace {

// The tails of this many rows are run at once.
constexpr uint64_t kStagedRows = 16;

void copy_rows(std::byte* to, uint64_t to_pitch, const std::byte* from, uint64_t from_pitch,
               uint64_t bytes, uint64_t rows) {
  for (uint64_t row = 0; row < rows; row++) {
    std::memcpy(to + row * to_pitch, from + row * from_pitch, bytes);
  }
}

}  // namespace

void Scratch::grow(uint64_t bytes) {
  release_if_above(0);
  buffer_ = host::allocate_pages(std::bit_ceil(bytes));
  size_ = std::bit_ceil(bytes);
}

void Scratch::release_if_above(uint64_t bytes) {
  if (size_ <= bytes) return;
  buffer_.reset();
  size_ = 0;
}

void Runner::bind(const Executable& executable, const plan::Step& step, bool streams_stores) {
  const Blueprint& blueprint = executable.blueprint;
  executable_ = &executable;
  step_ = &step;
  streams_stores_ = streams_stores;
  if (views_.size() < blueprint.operand_count) views_.resize(blueprint.operand_count);
  tile_.views = views_.data();
  tile_.scalars = step.scalars;
  tile_.arrays = arrays_.reserve(blueprint.array_bytes);
  tile_.space = step.space.extents;

  for (const Table& table : blueprint.tables) {
    const plan::Operand& operand = step.operands[table.binding];
    const uint64_t size = table.element_size;
    views_[table.binding] = {
        .first = host::pointer_to(operand.first),
        .pitches = {operand.stride(1) * size, operand.stride(2) * size, operand.stride(3) * size},
        .extents = operand.shape.extents};
  }
  const auto is_contiguous = [&](const Stream& stream) {
    return step.operands[stream.binding].is_contiguous();
  };
  is_flat_ = step.space.count() == step.space.extents[0] ||
             (!blueprint.uses_position && std::ranges::all_of(blueprint.streams, is_contiguous));
}

void Runner::run(uint64_t first, uint64_t count, std::byte* results, bool accumulates) {
  next_partial_ = results;
  tile_.accumulates = accumulates;
  run(first, count);
}

void Runner::run(uint64_t first, uint64_t count) {
  if (is_flat_) {
    tile_.origin = {static_cast<uint32_t>(first), 0, 0, 0};
    run_rectangle(first, count, 1);
    return;
  }
  const plan::Extents& space = tile_.space;
  for (const uint64_t end = first + count; first < end;) {
    uint64_t rest = first;
    for (size_t axis = 0; axis < ir::kMaxRank; axis++) {
      tile_.origin[axis] = rest % space[axis];
      rest /= space[axis];
    }
    const uint64_t width = std::min<uint64_t>(space[0] - tile_.origin[0], end - first);
    const uint64_t rows =
        width < space[0] ? 1
                         : std::min<uint64_t>(space[1] - tile_.origin[1], (end - first) / width);
    run_rectangle(tile_.origin[0], width, rows);
    first += width * rows;
  }
}

void Runner::run_rectangle(uint64_t x, uint64_t width, uint64_t rows) {
  const Blueprint& blueprint = executable_->blueprint;
  const plan::Extents& origin = tile_.origin;
  for (const Stream& stream : blueprint.streams) {
    const plan::Operand& operand = step_->operands[stream.binding];
    uint64_t element = x;
    for (uint32_t axis = 1; !is_flat_ && axis < ir::kMaxRank; axis++) {
      element += origin[axis] * operand.stride(axis);
    }
    View& view = views_[stream.binding];
    view.first = host::pointer_to(operand.first) + element * stream.element_size;
    view.pitches[0] = operand.stride(1) * stream.element_size;
  }
  if (blueprint.target) {
    View& view = views_[blueprint.target->binding];
    view.first = next_partial_;
    view.pitches[0] = width * blueprint.target->element_size;
    next_partial_ += rows * view.pitches[0];
  }

  const uint32_t tail = width & (blueprint.lanes - 1);
  if (width > tail) {
    tile_.width = width - tail;
    tile_.rows = rows;
    tile_.active_lanes = blueprint.lanes;
    tile_.streams_stores = streams_stores_ && stores_are_aligned(rows);
    executable_->run(&tile_);
  }
  if (tail != 0) run_tails(width - tail, tail, rows);
}

// The compiled code moves whole gangs, so the ends of the rows are copied to where that is safe.
// That costs no more than masked loads and stores do, and spares compiling a second body.
void Runner::run_tails(uint64_t skipped, uint32_t width, uint64_t rows) {
  const Blueprint& blueprint = executable_->blueprint;
  const uint64_t lanes = blueprint.lanes;
  uint64_t bytes_per_lane = blueprint.target ? blueprint.target->element_size : 0;
  for (const Stream& stream : blueprint.streams) bytes_per_lane += stream.element_size;
  std::byte* buffer = staging_.reserve(kStagedRows * lanes * bytes_per_lane);

  staged_.clear();
  const auto stage = [&](const Stream& stream) {
    View& view = views_[stream.binding];
    staged_.push_back(
        {stream, view.first + skipped * stream.element_size, view.pitches[0], buffer});
    view.first = buffer;
    view.pitches[0] = lanes * stream.element_size;
    buffer += std::min(rows, kStagedRows) * view.pitches[0];
  };
  for (const Stream& stream : blueprint.streams) stage(stream);
  if (blueprint.target) {
    stage({blueprint.target->binding, blueprint.target->element_size, tile_.accumulates, true});
  }

  tile_.origin[0] += skipped;
  tile_.width = lanes;
  tile_.active_lanes = width;
  tile_.streams_stores = false;
  for (uint64_t row = 0; row < rows; row += kStagedRows, tile_.origin[1] += kStagedRows) {
    tile_.rows = std::min(rows - row, kStagedRows);
    for (const Staged& end : staged_) {
      const uint64_t size = end.stream.element_size;
      if (!end.stream.is_loaded) continue;
      copy_rows(end.buffer, lanes * size, end.home + row * end.pitch, end.pitch, width * size,
                tile_.rows);
    }
    executable_->run(&tile_);
    for (const Staged& end : staged_) {
      const uint64_t size = end.stream.element_size;
      if (!end.stream.is_stored) continue;
      copy_rows(end.home + row * end.pitch, end.pitch, end.buffer, lanes * size, width * size,
                tile_.rows);
    }
  }
}

bool Runner::stores_are_aligned(uint64_t rows) const {
  return std::ranges::all_of(executable_->blueprint.streams, [&](const Stream& stream) {
    const View& view = views_[stream.binding];
    const uint64_t starts =
        reinterpret_cast<uintptr_t>(view.first) | (rows > 1 ? view.pitches[0] : 0);
    return stream.is_loaded || starts % kCacheLine == 0;
  });
}

}  // namespace freshet::backend::cpu
