#include "backend/gpu/schedule/rows/lanes.h"

#include <algorithm>

#include "backend/gpu/schedule/exchange.h"

namespace freshet::backend::gpu::schedule::rows {
namespace {

using ir::Op;
using ir::Type;
using ir::Value;
using ir::Values;

// With so few partial results left, each thread folds them all for itself.
constexpr uint32_t kMaxPosted = 8;

}  // namespace

Lanes::Lanes(ThreadFrame& frame, const Layout& layout)
    : frame_(frame),
      layout_(layout),
      lane_shift_(layout.by_columns ? std::countr_zero(rows_in_group()) : 0) {
  const auto bits = [&](uint32_t shift, uint32_t count) {
    return frame.with(Op::And, frame.with(Op::Shr, frame.thread(Type::U32), shift), count - 1);
  };
  lane_ = bits(lane_shift_, layout.lanes());
  row_ = bits(layout.by_columns ? 0 : layout.lane_bits, rows_in_group());
  part_ = bits(std::countr_zero(frame.group_size() / layout.parts()), layout.parts());
}

// The parts' results are one run, or else go to a lane each.
Values Lanes::fold(Values own, Value occupied, const Combine& combine) {
  own = fold_part(std::move(own), occupied, combine);
  if (!layout_.in_parts) return own;
  static_assert(kHeldParts == 4);
  const auto parts = post(own, frame_.with(Op::Eq, lane_, 0), part_, kHeldParts, false);
  const Values half = combine(parts[0], parts[1]);
  return layout_.run_length >= kHeldParts ? combine(combine(half, parts[2]), parts[3])
                                          : combine(half, combine(parts[2], parts[3]));
}

Values Lanes::fold_part(Values own, Value occupied, const Combine& combine) {
  const Limits& limits = frame_.limits();
  const uint32_t reach = frame_.group_size() >= limits.shuffle_width ? limits.shuffle_width : 0;
  for (uint32_t distance = 1; distance < layout_.lanes(); distance *= 2) {
    const bool is_near = distance << lane_shift_ < reach;
    if (!is_near && layout_.lanes() / distance <= kMaxPosted) {
      return fold_posted(own, distance, occupied, combine);
    }
    const Value mask = frame_.integer(Type::U32, distance << lane_shift_);
    Values other = is_near ? exchange_by_shuffle(frame_, own, mask)
                           : exchange_by_memory(frame_, own, mask, limits);
    if (!layout_.in_turn) {
      const Value leads = frame_.with(Op::Eq, frame_.with(Op::And, lane_, distance), 0);
      for (size_t i = 0; i < own.size(); i++) {
        const Value mine = own[i];
        own[i] = frame_.select(leads, mine, other[i]);
        other[i] = frame_.select(leads, other[i], mine);
      }
    }
    const Value first = frame_.with(Op::And, lane_, ~(2 * distance - 1));
    own = join(own, other, frame_.with(Op::Add, first, distance), occupied, combine);
  }
  return own;
}

// Returns what each of so many posters has for this row, or for this part of it.
std::vector<Values> Lanes::post(const Values& own, Value posts, Value poster, uint32_t count,
                                bool by_parts) {
  const Values words = to_words(frame_, own);
  const uint32_t height = rows_in_group() * (by_parts ? layout_.parts() : 1);
  const Value column =
      by_parts ? frame_.add(frame_.with(Op::Mul, part_, rows_in_group()), row_) : row_;
  std::optional<uint32_t>& board = boards_.at(posts_++ % boards_.size());
  if (!board) board = frame_.kernel().add_array({Type::U32, 0, ir::Space::Shared, {}});
  uint32_t& length = frame_.kernel().arrays[*board].length;
  length = std::max<uint32_t>(length, words.size() * count * height);
  const auto place = [&](Value number, uint32_t word) {
    const Value line = frame_.with(Op::Add, number, int64_t{word} * count);
    return frame_.convert(Type::I32, frame_.add(frame_.with(Op::Mul, line, height), column));
  };

  frame_.when(posts, [&] {
    for (uint32_t word = 0; word < words.size(); word++) {
      frame_.array_store(*board, place(poster, word), words[word]);
    }
  });
  frame_.emit({.op = Op::Barrier});
  std::vector<Values> all;
  for (uint32_t number = 0; number < count; number++) {
    Values posted;
    for (uint32_t word = 0; word < words.size(); word++) {
      posted.push_back(frame_.array_load(*board, place(frame_.integer(Type::U32, number), word)));
    }
    all.push_back(from_words(frame_, posted, ir::types_of(own)));
  }
  return all;
}

// Each run of `distance` lanes has one result.
Values Lanes::fold_posted(const Values& own, uint32_t distance, Value occupied,
                          const Combine& combine) {
  const uint32_t count = layout_.lanes() / distance;
  std::vector<Values> partials =
      post(own, frame_.with(Op::Eq, frame_.with(Op::And, lane_, distance - 1), 0),
           frame_.with(Op::Shr, lane_, std::countr_zero(distance)), count, true);
  for (uint32_t step = 1; step < count; step *= 2) {
    for (uint32_t i = 0; i < count; i += 2 * step) {
      const Value later_lane = frame_.integer(Type::U32, int64_t{i + step} * distance);
      partials[i] = join(partials[i], partials[i + step], later_lane, occupied, combine);
    }
  }
  return partials.front();
}

Values Lanes::join(const Values& earlier, const Values& later, Value later_lane, Value occupied,
                   const Combine& combine) {
  if (!occupied) return combine(earlier, later);
  return frame_.branch(
      frame_.less(later_lane, occupied), [&] { return combine(earlier, later); },
      [&] { return Values(earlier); });
}

}  // namespace freshet::backend::gpu::schedule::rows
