#include "backend/cpu/row_reduce.h"

#include <bit>
#include <cstring>

#include "backend/host/memory.h"

namespace freshet::backend::cpu {
namespace {

constexpr uint64_t kRowLeafBytes = 1024;
constexpr uint64_t kRowLeavesBytes = 8 * kRowLeafBytes;  // of the rows that go together
constexpr uint64_t kRowLeafDepth = 32;                   // bounds the growth of rounding errors

uint64_t row_leaf_length(uint64_t element_bytes) {
  return std::bit_floor(kRowLeafBytes / element_bytes);
}

// The rows lie in one layer of the space.
void fill_row_leaves(Runner& runner, uint64_t first_row, uint64_t rows, uint64_t length,
                     uint64_t size, std::byte* leaves) {
  const uint64_t first = first_row * length;
  const uint64_t width = row_leaf_length(size);
  if (length <= width) return runner.run(first, rows * length, leaves, false);
  uint64_t x = 0;
  for (; x + width <= length; x += width) {
    if (runner.is_seamless()) {
      runner.run_abreast({rows, length, width * size}, first + x, width, leaves, x > 0);
    } else {
      runner.run_box(first + x, width, rows, leaves, x > 0);
    }
  }
  for (uint64_t row = 0; row < rows && x < length; row++) {
    runner.run(first + row * length + x, length - x, leaves + row * width * size, true);
  }
}

void fold_row_leaves(Runner& runner, std::byte* leaves, uint64_t rows, uint64_t width,
                     std::byte* results) {
  if (width % kFoldLanes == 0) {
    for (uint64_t depth = width / kFoldLanes; depth > 1; depth = divide_up(depth, kFanIn)) {
      runner.fold(leaves, leaves, rows, depth, kFoldLanes);
    }
    width = kFoldLanes;
  }
  for (; width > kFanIn; width = divide_up(width, kFanIn))
    runner.fold(leaves, leaves, rows, width, 1);
  runner.fold(leaves, results, rows, width, 1);
}

}  // namespace

bool is_row_reduction(const Blueprint& blueprint, const plan::Step& step) {
  const plan::Shape& target = step.operands[blueprint.target->binding].shape;
  const uint64_t size = blueprint.target->element_size;
  const uint64_t length = step.space.extents[0];
  return blueprint.is_commutative && size <= kMaxWideFoldBytes && target.count() > 1 &&
         target.extents[0] == 1 && length > 1 && target.count() * length == step.space.count() &&
         length <= row_leaf_length(size) * kRowLeafDepth;
}

void run_row_reduction(const Executable& executable, const plan::Step& step, const Team& team) {
  const plan::Operand& target = step.operands[executable.blueprint.target->binding];
  const uint64_t size = executable.blueprint.target->element_size;
  const uint64_t length = step.space.extents[0];
  const uint64_t height = step.space.extents[1];
  const uint64_t width = std::min(length, row_leaf_length(size));
  const uint64_t together = kRowLeavesBytes / (width * size);
  const auto place_of = [&](uint64_t row) {
    const plan::Extents position = position_of(row, target.shape.extents);
    uint64_t element = 0;
    for (uint32_t axis = 1; axis < ir::kMaxRank; axis++)
      element += position[axis] * target.stride(axis);
    return host::pointer_to(target.first) + element * size;
  };

  const auto reduce_rows = [&](Runner& runner, uint64_t row, uint64_t count) {
    runner.bind(executable, step, {.prefetches = true});
    std::byte* const leaves = runner.leaf.reserve(kRowLeavesBytes);
    for (const uint64_t end = row + count; row < end;) {
      const uint64_t rows = std::min({together, end - row, height - row % height});
      const bool goes_straight = target.stride(1) == 1;
      fill_row_leaves(runner, row, rows, length, size, leaves);
      fold_row_leaves(runner, leaves, rows, width, goes_straight ? place_of(row) : leaves);
      for (uint64_t i = 0; i < rows && !goes_straight; i++) {
        std::memcpy(place_of(row + i), leaves + i * size, size);
      }
      row += rows;
    }
  };
  team.share(target.shape.count(), step.space.count() * executable.blueprint.cost, reduce_rows);
}

}  // namespace freshet::backend::cpu
