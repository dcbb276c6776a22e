#include "backend/cpu/runner.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

#include "backend/host/memory.h"

namespace freshet::backend::cpu {
namespace {

// The tails of this many rows are run at once.
constexpr uint64_t kStagedRows = 16;
// In bytes. A row that is not much longer than this is prefetched while the one above it runs.
constexpr uint64_t kLookahead = 1024;

}  // namespace

plan::Extents position_of(uint64_t instance, const plan::Extents& space) {
  plan::Extents position = {};
  for (size_t axis = 0; instance != 0; instance /= space[axis++]) {
    position[axis] = instance % space[axis];
  }
  return position;
}

uint64_t number_in_space(uint64_t instance, const ir::Box& box, const plan::Shape& space) {
  if (instance == box.shape.count()) return space.count();
  const plan::Extents position = position_of(instance, box.shape.extents);
  uint64_t number = 0;
  for (size_t axis = ir::kMaxRank; axis-- > 0;)
    number = number * space.extents[axis] + box.origin[axis] + position[axis];
  return number;
}

View view_of(const plan::Operand& table, uint64_t element_size) {
  View view{.first = host::pointer_to(table.first), .extents = table.shape.extents};
  for (uint32_t axis = 1; axis < ir::kMaxRank; axis++) {
    view.pitches[axis - 1] = table.stride(axis) * element_size;
  }
  return view;
}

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

void Runner::prepare(const Executable& executable, const std::byte* own_scalars,
                     const plan::Extents& space, Traffic traffic) {
  const Blueprint& blueprint = executable.blueprint;
  executable_ = &executable;
  traffic_ = traffic;
  if (views_.size() < blueprint.operand_count) {
    views_.resize(blueprint.operand_count);
    homes_.resize(blueprint.operand_count);
  }
  tile_.views = views_.data();
  tile_.scalars = own_scalars;
  tile_.arrays = arrays_.reserve(blueprint.array_bytes);
  tile_.space = space;
}

void Runner::bind(const Executable& executable, const plan::Step& step, Traffic traffic) {
  const Blueprint& blueprint = executable.blueprint;
  prepare(executable, step.scalars, step.space.extents, traffic);
  step_ = &step;
  for (const Table& table : blueprint.tables) {
    views_[table.binding] = view_of(step.operands[table.binding], table.element_size);
  }
  const auto is_contiguous = [&](const Stream& stream) {
    return step.operands[stream.binding].is_contiguous();
  };
  is_flat_ = step.space.count() == step.space.extents[0] ||
             (!blueprint.uses_position && std::ranges::all_of(blueprint.streams, is_contiguous));
}

void Runner::run(uint64_t first, uint64_t count, std::byte* results, bool accumulates,
                 uint64_t first_result) {
  results_ = results;
  results_done_ = first_result;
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
    tile_.origin = position_of(first, space);
    const uint64_t width = std::min<uint64_t>(space[0] - tile_.origin[0], end - first);
    const uint64_t rows =
        width < space[0] ? 1
                         : std::min<uint64_t>(space[1] - tile_.origin[1], (end - first) / width);
    run_rectangle(tile_.origin[0], width, rows);
    first += width * rows;
  }
}

void Runner::run_abreast(const Abreast& abreast, uint64_t first, uint64_t count, std::byte* results,
                         bool accumulates) {
  const Blueprint& blueprint = executable_->blueprint;
  for (const Stream& stream : blueprint.streams) {
    const uint64_t size = stream.element_size;
    views_[stream.binding] = {
        .first = host::pointer_to(step_->operands[stream.binding].first) + first * size,
        .pitches = {abreast.distance * size},
        .lookahead = kLookahead / abreast.runs};
  }
  views_[blueprint.target->binding] = {results, {abreast.pitch}};
  tile_.accumulates = accumulates;
  run_views(count, abreast.runs);
}

void Runner::run_box(uint64_t first, uint64_t width, uint64_t rows) {
  tile_.origin = position_of(first, tile_.space);
  run_rectangle(tile_.origin[0], width, rows);
}

void Runner::run_down(uint64_t first, uint64_t width, uint64_t runs, uint64_t distance,
                      std::byte* results) {
  if (run_down_in_tiles(first, width, runs, distance, results)) return;
  for (uint64_t i = 0; i < runs; i++) run(first + i * distance, width, results, i > 0);
}

bool Runner::run_down_in_tiles(uint64_t first, uint64_t width, uint64_t runs, uint64_t distance,
                               std::byte* results) {
  const Blueprint& blueprint = executable_->blueprint;
  const uint32_t lanes = blueprint.lanes;
  const uint64_t tail = width % lanes;
  const plan::Extents origin = is_flat_ ? plan::Extents{} : position_of(first, tile_.space);
  const bool is_rectangle =
      is_flat_ ? is_seamless() : distance == tile_.space[0] && origin[1] + runs <= tile_.space[1];
  if (!is_rectangle || runs < 2 || width < lanes || blueprint.targets.size() > 1) return false;
  const auto view = [&](uint64_t x) {
    tile_.origin = origin;
    tile_.origin[0] += x;
    view_streams(is_flat_ ? first + x : tile_.origin[0], width, runs, distance);
    tile_.accumulates = false;
  };
  const auto fold_into = [&](std::byte* row, uint64_t columns) {
    views_[blueprint.target->binding] = {row};
    run_tile(columns, 1, lanes);
    tile_.origin[1]++;
    for (const Stream& stream : blueprint.streams)
      views_[stream.binding].first += views_[stream.binding].pitches[0];
    tile_.accumulates = true;
    run_tile(columns, runs - 1, lanes);
  };
  view(0);
  if (tail != 0 && !is_repeatable()) return false;
  fold_into(results, width - tail);
  if (tail == 0) return true;
  // A last gang overlaps the one before it, so it has partial results of its own.
  const uint64_t size = blueprint.target->element_size;
  std::byte* const last = staging_.reserve(lanes * size);
  view(width - lanes);
  fold_into(last, lanes);
  std::memcpy(results + (width - tail) * size, last + (lanes - tail) * size, tail * size);
  return true;
}

void Runner::run_gang(const std::byte* own_scalars) {
  tile_.scalars = own_scalars;
  run_tile(executable_->blueprint.lanes, 1, executable_->blueprint.lanes);
}

void Runner::run_line(const Executable& executable, uint32_t length, std::byte* const* streams,
                      const std::byte* own_scalars) {
  prepare(executable, own_scalars, {length, 1, 1, 1}, {});
  for (const Stream& stream : executable.blueprint.streams) views_[stream.binding] = {*streams++};
  tile_.origin = {};
  run_views(length, 1);
}

template <class Visit>
void Runner::for_each_stream(const Visit& visit) const {
  const Blueprint& blueprint = executable_->blueprint;
  for (const Stream& stream : blueprint.streams) visit(stream);
  for (const Stream& target : blueprint.targets) {
    visit(Stream{target.binding, target.element_size, tile_.accumulates, true});
  }
}

// The rows of a flat step are `flat_pitch` instances apart.
void Runner::view_streams(uint64_t x, uint64_t width, uint64_t rows, uint64_t flat_pitch) {
  for (const Stream& stream : executable_->blueprint.streams) {
    const plan::Operand& operand = step_->operands[stream.binding];
    uint64_t element = x;
    for (uint32_t axis = 1; !is_flat_ && axis < ir::kMaxRank; axis++) {
      element += tile_.origin[axis] * operand.stride(axis);
    }
    View& view = views_[stream.binding];
    view.first = host::pointer_to(operand.first) + element * stream.element_size;
    const uint64_t pitch = is_flat_ ? flat_pitch : operand.stride(1);
    view.pitches[0] = pitch * stream.element_size;
    const uint64_t far = traffic_.elements_ahead * stream.element_size;
    const bool has_gaps = rows > 1 && pitch > width;
    const bool is_narrow = has_gaps && width * stream.element_size <= 4 * kLookahead;
    view.lookahead =
        traffic_.prefetches ? (is_narrow ? view.pitches[0] : std::max(far, kLookahead)) : 0;
  }
}

void Runner::run_rectangle(uint64_t x, uint64_t width, uint64_t rows) {
  view_streams(x, width, rows, tile_.space[0]);
  std::byte* results = results_;
  for (const Stream& target : executable_->blueprint.targets) {
    View& view = views_[target.binding];
    view.first = results + results_done_ * target.element_size;
    view.pitches[0] = width * target.element_size;
    results += kResultsApart * target.element_size;
  }
  results_done_ += rows * width;
  run_views(width, rows);
}

void Runner::run_views(uint64_t width, uint64_t rows) {
  const uint32_t lanes = executable_->blueprint.lanes;
  const uint32_t tail = width & (lanes - 1);
  const uint64_t whole = width - tail;
  const bool streams_stores = traffic_.streams_stores && stores_are_aligned(rows);
  // A last gang that overlaps the one before it is cheaper than a short one.
  const bool overlaps = tail != 0 && whole != 0 && !streams_stores && is_repeatable();
  if (overlaps) return run_tile(width, rows, lanes);
  if (whole != 0) run_tile(whole, rows, lanes, streams_stores);
  if (tail == 0) return;
  move_right(whole);
  run_staged(tail, rows);
}

void Runner::run_tile(uint64_t width, uint64_t rows, uint32_t active_lanes, bool streams_stores) {
  tile_.width = width;
  tile_.rows = rows;
  tile_.active_lanes = active_lanes;
  tile_.streams_stores = streams_stores;
  executable_->run(&tile_);
}

void Runner::move_right(uint64_t columns) {
  tile_.origin[0] += columns;
  for_each_stream(
      [&](const Stream& stream) { views_[stream.binding].first += columns * stream.element_size; });
}

// The compiled code moves whole gangs, so short rows are copied to where that is safe. That costs
// about what masked loads and stores do, and spares compiling a second body.
void Runner::run_staged(uint32_t width, uint64_t rows) {
  const uint64_t lanes = executable_->blueprint.lanes;
  const uint64_t cells = std::min(rows, kStagedRows) * lanes;
  uint64_t bytes = 0;
  for_each_stream([&](const Stream& stream) { bytes += cells * stream.element_size; });
  std::byte* buffer = staging_.reserve(bytes);
  for_each_stream([&](const Stream& stream) {
    View& view = views_[stream.binding];
    homes_[stream.binding].first = std::exchange(view.first, buffer);
    homes_[stream.binding].pitch = std::exchange(view.pitches[0], lanes * stream.element_size);
    buffer += cells * stream.element_size;
  });

  for (uint64_t row = 0; row < rows; row += kStagedRows, tile_.origin[1] += kStagedRows) {
    const uint64_t count = std::min(rows - row, kStagedRows);
    const auto copy = [&](const Stream& stream, bool goes_home) {
      const View& view = views_[stream.binding];
      const Home& home = homes_[stream.binding];
      for (uint64_t i = 0; i < count; i++) {
        std::byte* to = view.first + i * view.pitches[0];
        std::byte* from = home.first + (row + i) * home.pitch;
        if (goes_home) std::swap(to, from);
        std::memcpy(to, from, uint64_t{width} * stream.element_size);
      }
    };
    for_each_stream([&](const Stream& stream) {
      if (stream.is_loaded) copy(stream, false);
    });
    run_tile(lanes, count, width);
    for_each_stream([&](const Stream& stream) {
      if (stream.is_stored) copy(stream, true);
    });
  }
}

bool Runner::is_repeatable() const {
  const Blueprint& blueprint = executable_->blueprint;
  if (blueprint.scatters || (blueprint.target && tile_.accumulates)) return false;
  return !blueprint.stores_over_load([&](uint32_t binding) { return views_[binding].first; });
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
