#include "backend/cpu/sweep/spaced.h"

#include <algorithm>
#include <cstring>
#include <type_traits>

#include "backend/host/memory.h"
#include "ir/spacing.h"
#include "support/numbers.h"

namespace freshet::backend::cpu {
namespace {

// One row of a dense copy, and the coarse one that it stands for.
struct SpacedRow {
  std::byte* fine;  // the element at `first`
  std::byte* coarse;
  uint64_t first;
  uint64_t end;
  uint64_t coarse_length;
  uint64_t step;
  bool starts_block;  // along the other axes
};

template <uint64_t kValue>
using Known = std::integral_constant<uint64_t, kValue>;

// The usual sizes and steps are constants, so that the compiler vectorises their loops.
template <class Move>
void with_known_sizes(uint64_t size, uint64_t step, const Move& move) {
  if (size == 4 && step == 2) return move(Known<4>(), Known<2>());
  if (size == 8 && step == 2) return move(Known<8>(), Known<2>());
  if (size == 4) return move(Known<4>(), step);
  if (size == 1) return move(Known<1>(), step);
  move(size, step);
}

void stretch_row(const SpacedRow& row, auto size, auto step) {
  const std::byte* __restrict const from = row.coarse;
  std::byte* __restrict const to = row.fine;
  const uint64_t first = row.first;
  const auto singly = [&](uint64_t begin, uint64_t end) {
    for (uint64_t x = begin; x < end; x++) {
      std::memcpy(to + (x - first) * size, from + std::min(x / step, row.coarse_length - 1) * size,
                  size);
    }
  };
  const uint64_t low = divide_up(first, uint64_t{step});
  const uint64_t high = std::min(row.end / step, row.coarse_length);
  if (low >= high) return singly(first, row.end);
  singly(first, low * step);
  for (uint64_t block = low; block < high; block++) {
    for (uint64_t i = 0; i < step; i++)
      std::memcpy(to + (block * step + i - first) * size, from + block * size, size);
  }
  singly(high * step, row.end);
}

void thin_row(const SpacedRow& row, auto size, auto step) {
  const std::byte* __restrict const from = row.fine;
  std::byte* __restrict const to = row.coarse;
  const uint64_t first = row.first;
  const uint64_t high = std::min(divide_up(row.end, uint64_t{step}), row.coarse_length);
  for (uint64_t block = divide_up(first, uint64_t{step}); block < high; block++)
    std::memcpy(to + block * size, from + (block * step - first) * size, size);
}

}  // namespace

const plan::Operand* SpacedPiece::coarse_of(const Stream& stream) const {
  const auto [is_plane, index] = phase_.operands[stream.binding];
  if (is_plane || sweep_.operands[index].shape.is_congruent(sweep_.space)) return nullptr;
  return &sweep_.operands[index];
}

template <class Visit>
void SpacedPiece::for_each_row(const Stream& stream, const plan::Operand& copy,
                               const Visit& visit) const {
  const plan::Operand& coarse = *coarse_of(stream);
  const plan::Extents& extents = coarse.shape.extents;
  const auto steps =
      ir::Spacing::between(extents, sweep_.space.extents).value_or(ir::Spacing{}).steps;
  const auto start = [&](uint32_t axis) {
    return static_cast<uint32_t>(wrapped(piece_.first[axis], sweep_.space.extents[axis]));
  };
  SpacedRow row{host::pointer_to(copy.first),
                nullptr,
                start(0),
                start(0) + piece_.extent(0),
                extents[0],
                steps[0],
                false};
  for (uint32_t z = start(2); z < start(2) + piece_.extent(2); z++) {
    for (uint32_t y = start(1); y < start(1) + piece_.extent(1); y++) {
      const uint32_t layer = std::min(z / steps[2], extents[2] - 1);
      const uint32_t line = std::min(y / steps[1], extents[1] - 1);
      row.coarse = host::pointer_to(coarse.first) +
                   (layer * coarse.stride(2) + line * coarse.stride(1)) * stream.element_size;
      row.starts_block = layer * steps[2] == z && line * steps[1] == y;
      with_known_sizes(stream.element_size, row.step,
                       [&](auto size, auto step) { visit(row, size, step); });
      row.fine += piece_.extent(0) * stream.element_size;
    }
  }
}

bool SpacedPiece::stretch(Scratch& room, plan::Operand* operands) {
  const uint64_t count =
      round_up(piece_.extent(0) * piece_.extent(1) * piece_.extent(2), kCacheLine);
  uint64_t bytes = 0;
  for (const Stream& stream : streams_)
    bytes += coarse_of(stream) != nullptr ? count * stream.element_size : 0;
  if (bytes == 0) return false;
  memory_.host = room.reserve(bytes);
  for (const Stream& stream : streams_) {
    if (coarse_of(stream) == nullptr) continue;
    plan::Operand& copy = operands[stream.binding];
    bytes -= count * stream.element_size;
    copy.first = {&memory_, bytes};
    std::copy_n(copy.shape.extents.begin(), copy.enclosing.size(), copy.enclosing.begin());
    if (!stream.is_loaded) continue;
    for_each_row(stream, copy,
                 [](const SpacedRow& row, auto size, auto step) { stretch_row(row, size, step); });
  }
  return true;
}

void SpacedPiece::thin(const plan::Operand* operands) const {
  for (const Stream& stream : streams_) {
    if (!stream.is_stored || coarse_of(stream) == nullptr) continue;
    for_each_row(stream, operands[stream.binding], [](const SpacedRow& row, auto size, auto step) {
      if (row.starts_block) thin_row(row, size, step);
    });
  }
}

}  // namespace freshet::backend::cpu
