#include "backend/gpu/schedule/transposer.h"

#include <algorithm>
#include <numeric>

#include "support/numbers.h"

namespace freshet::backend::gpu::schedule {
namespace {

using ir::Op;
using ir::Type;
using ir::Value;
using ir::Values;

constexpr uint32_t kBytesOfWord = sizeof(uint32_t);
constexpr uint32_t kBytesOfSector = 32;
constexpr uint32_t kWidestWords = kWidestAccess / kBytesOfWord;

// Threads whose words lie an even number of the widest accesses apart would meet in a few banks.
uint32_t gap_after(uint32_t thread_words) {
  return thread_words % (2 * kWidestWords) == 0 ? kWidestWords : 0;
}

}  // namespace

bool needs_transposing(const ir::Layout& layout, uint32_t cells, bool is_aligned) {
  uint32_t access = 1;
  for (const ir::Field field : layout.fields) access = std::max(access, size_of(field.type));
  if (layout.size % kBytesOfWord != 0 || (access < kBytesOfWord && !is_aligned)) return false;
  const uint32_t bytes = cells * layout.size;
  if (is_aligned) access = std::gcd(kWidestAccess, bytes);
  return layout.size > 2 * access || bytes > kMaxRunBytes;
}

bool is_dense(const ir::Layout& layout, const std::vector<bool>& moved) {
  const auto count = static_cast<uint32_t>(std::ranges::count(moved, true));
  return count > 2 && count * kBytesOfSector >= layout.size;
}

uint32_t most_shared_bytes(const Limits& limits) {
  return std::max(limits.shared_bytes, limits.shared_bytes_on_request / 2);
}

uint32_t Transposer::Line::shared_words(const ir::Layout& layout) const {
  const uint32_t element_words = layout.size / kBytesOfWord;
  const uint32_t words = round_up((lead + lanes * cells) * element_words, kWidestWords);
  return words + lanes * gap_after(cells * element_words);
}

Transposer::Transposer(ThreadFrame& frame, const ir::Layout& layout, const Line& line, Value number,
                       Value lane)
    : frame_(frame),
      layout_(layout),
      line_(line),
      lane_(lane),
      first_slot_(frame.with(Op::Mul, number, line.shared_words(layout))),
      element_words_(layout.size / kBytesOfWord),
      piece_words_(line.is_aligned ? kWidestWords : 1),
      pack_(line.is_aligned ? whole_run_length(layout) : 1),
      first_piece_(line.lead * element_words_ / piece_words_),
      last_piece_(((line.lead + line.lanes * line.cells) * element_words_ - 1) / piece_words_),
      pieces_(divide_up(last_piece_ + 1 - first_piece_, line.lanes)) {}

Value Transposer::nth_piece(uint32_t first, uint32_t n) {
  return frame_.with(Op::Add, lane_, first + n * line_.lanes);
}

// The first of its pack.
Value Transposer::element_of(Value piece) {
  const Value pack = frame_.with(Op::Div, piece, pack_ * element_words_ / piece_words_);
  return frame_.with(Op::Mul, pack, pack_);
}

// Only the start differs from row to row.
Value Transposer::address_of(const Columns& columns, Value piece) {
  const uint32_t pack_pieces = pack_ * element_words_ / piece_words_;
  const Value pack = frame_.with(Op::Div, columns.of(element_of(piece)), pack_);
  const Value within = frame_.convert(pack.type, frame_.with(Op::Rem, piece, pack_pieces));
  const Value pieces = frame_.add(frame_.with(Op::Mul, pack, pack_pieces), within);
  return frame_.add(columns.start.address, frame_.with(Op::Mul, frame_.convert(Type::U64, pieces),
                                                       int64_t{piece_words_} * kBytesOfWord));
}

Value Transposer::slot_of_piece(uint32_t first, uint32_t n) {
  const uint32_t thread_words = line_.cells * element_words_;
  const Value holder =
      frame_.with(Op::Div, frame_.with(Op::Mul, nth_piece(first, n), piece_words_), thread_words);
  const Value gaps = frame_.with(Op::Mul, holder, gap_after(thread_words));
  const Value own = frame_.add(first_slot_, frame_.with(Op::Mul, lane_, piece_words_));
  return frame_.with(Op::Add, frame_.convert(Type::I32, frame_.add(own, gaps)),
                     int64_t{first + n * line_.lanes} * piece_words_);
}

Value Transposer::slot_of_cells() {
  const uint32_t thread_words = line_.cells * element_words_;
  const Value own = frame_.with(Op::Mul, lane_, thread_words + gap_after(thread_words));
  return frame_.with(Op::Add, frame_.convert(Type::I32, frame_.add(first_slot_, own)),
                     int64_t{line_.lead} * element_words_);
}

// Lanes past the end load its last piece again, so that no load waits behind a branch.
Values Transposer::fetch(const Columns& columns) {
  Values words;
  for (uint32_t n = 0; n < pieces_; n++) {
    Value piece = nth_piece(first_piece_, n);
    if (n + 1 == pieces_) piece = frame_.with(Op::Min, piece, last_piece_);
    const Values loaded = frame_.emit(
        {.op = Op::Load, .slot = columns.start.buffer, .args = {address_of(columns, piece)}},
        std::vector(piece_words_, Type::U32));
    words.insert(words.end(), loaded.begin(), loaded.end());
  }
  return words;
}

void Transposer::post(uint32_t array, const Values& fetched) {
  for (uint32_t n = 0; n < pieces_; n++) {
    const Value slot = slot_of_piece(first_piece_, n);
    const bool is_whole = first_piece_ + (n + 1) * line_.lanes <= last_piece_ + 1;
    const Value exists = frame_.with(Op::Le, nth_piece(first_piece_, n), last_piece_);
    frame_.when(is_whole ? frame_.boolean(true) : exists, [&] {
      for (uint32_t i = 0; i < piece_words_; i++) {
        frame_.array_store(array, frame_.with(Op::Add, slot, i), fetched[n * piece_words_ + i]);
      }
    });
  }
}

std::vector<Values> Transposer::take(uint32_t array) {
  const Value slot = slot_of_cells();
  Values words;
  for (uint32_t i = 0; i < line_.cells * element_words_; i++) {
    words.push_back(frame_.array_load(array, frame_.with(Op::Add, slot, i)));
  }
  return elements_in(frame_, layout_, words);
}

void Transposer::give(uint32_t array, std::span<const Values> elements) {
  const Value slot = slot_of_cells();
  const Values words = image_of(frame_, layout_, elements);
  for (uint32_t i = 0; i < words.size(); i++) {
    frame_.array_store(array, frame_.with(Op::Add, slot, i), words[i]);
  }
}

void Transposer::flush(uint32_t array, const Columns& columns, uint32_t first, uint32_t count,
                       const std::function<Value(Value)>& is_wanted) {
  const uint32_t start = first * element_words_ / piece_words_;
  const uint32_t pieces = count * element_words_ / piece_words_;
  for (uint32_t n = 0; n * line_.lanes < pieces; n++) {
    const Value piece = nth_piece(start, n);
    Value stores = is_wanted(element_of(piece));
    if ((n + 1) * line_.lanes > pieces) {
      stores = frame_.apply(Op::And, {stores, frame_.with(Op::Lt, piece, start + pieces)});
    }
    frame_.when(stores, [&] {
      const Value slot = slot_of_piece(start, n);
      Values args = {address_of(columns, piece)};
      for (uint32_t i = 0; i < piece_words_; i++) {
        args.push_back(frame_.array_load(array, frame_.with(Op::Add, slot, i)));
      }
      frame_.emit({.op = Op::Store, .slot = columns.start.buffer, .args = std::move(args)});
    });
  }
}

}  // namespace freshet::backend::gpu::schedule
