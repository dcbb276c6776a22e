#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "collectives/job.h"
#include "collectives/scan.h"
#include "freshet/collectives.h"

namespace freshet::collectives {
namespace {

constexpr uint32_t kDigits = 256;
constexpr uint32_t kMaxCarriedBytes = 16;  // larger values do not travel with their keys
constexpr uint32_t kLeastSortedChunk = 4 * kDigits;

constexpr uint32_t kSortGroupSize = 256;
constexpr uint32_t kCursorBytes = 10 << 10;  // and all else of a tile but the staged keys
constexpr uint32_t kMaxRows = 32;

// What a key sorts as, in the terms of sort.br.
class Ordering {
 public:
  Ordering(const lang::Type& key, Order order, unsigned bits)
      : bytes_(key.size), kind_(key.is_integer() ? "integer" : "real") {
    const uint32_t width = 8 * key.size;
    if (bits > width || (bits != 0 && !key.is_integer())) {
      refuse(fmt::format("{} keys cannot be sorted by their low {} bits", key.name, bits));
    }
    if (bits == 0) bits = width;
    tells_keys_apart_ = key.is_integer() && bits == width;
    passes_ = divide_up(bits, 8);
    const uint64_t sign = uint64_t{1} << (width - 1);
    uint64_t flip = is_signed(key.scalar) ? sign : 0;
    if (order == kDescending) flip ^= key.is_integer() ? UINT64_MAX : sign;
    const uint64_t mask = UINT64_MAX >> (64 - bits);
    padding_ = key.is_integer() ? ~flip : UINT64_MAX;
    std::memcpy(rule_.data(), &flip, bytes_);
    std::memcpy(rule_.data() + bytes_, &mask, bytes_);
  }

  uint32_t key_bytes() const { return bytes_; }
  // Whether keys that sort as equal are the same.
  bool tells_keys_apart() const { return tells_keys_apart_; }
  int32_t passes() const { return passes_; }
  std::string_view key_type() const { return type(1); }
  std::string_view rule_type() const { return type(2); }
  std::string template_arguments() const {
    return fmt::format("{}, {}, freshet_{}_order", key_type(), rule_type(), kind_);
  }
  Expander::Argument rule() const { return Expander::literal(rule_.data(), size_t{2} * bytes_); }
  Expander::Argument padding() const { return Expander::literal(&padding_, bytes_); }

 private:
  std::string_view type(uint32_t width) const {
    const brook::detail::Component bits{brook::detail::Component::kUnsigned,
                                        static_cast<unsigned char>(bytes_)};
    return numeric_type_of(bits, size_t{width} * bytes_)->name;
  }

  uint32_t bytes_;
  std::string_view kind_;
  bool tells_keys_apart_ = false;
  int32_t passes_ = 0;
  uint64_t padding_ = 0;
  std::array<std::byte, 16> rule_ = {};
};

// Without values, there is one byte in their place that no kernel touches.
struct Pairs {
  Line keys;
  Line values;
};

class Sorter {
 public:
  // No bytes stands for no values.
  Sorter(Expander& expander, const Ordering& ordering, uint64_t count, uint32_t value_bytes)
      : expander_(expander),
        ordering_(ordering),
        count_(count),
        value_bytes_(value_bytes),
        program_(Program::of_library("sort.br", std::max(value_bytes, 1U))),
        is_traced_(value_bytes > 0 || !ordering.tells_keys_apart()),
        rows_(std::min(kMaxRows,
                       (expander.tile_bytes() - kCursorBytes) / kSortGroupSize / staged_bytes())),
        tiles_(divide_up(count, uint64_t{kSortGroupSize} * rows_)) {}

  Line spare_values() const {
    return expander_.undefined(value_bytes_ > 0 ? count_ : 1, std::max(value_bytes_, 1U));
  }

  void sort(Pairs from, const Pairs& sorted) {
    // The board is indexed by an int.
    const bool uses_tiles = expander_.uses_tiles() && slots_of(ordering_.passes()) <= INT32_MAX / 2;
    const Line board = uses_tiles ? count_digits(from.keys) : Line();
    for (int32_t pass = 0; pass < ordering_.passes(); pass++) {
      const Pairs to =
          pass + 1 < ordering_.passes()
              ? Pairs{expander_.undefined(count_, ordering_.key_bytes()), spare_values()}
              : sorted;
      uses_tiles ? pass_over_tiles(pass, from, to, board) : pass_over_chunks(pass, from, to);
      from = to;
    }
  }

 private:
  uint32_t staged_bytes() const {
    return ordering_.key_bytes() + value_bytes_ + (is_traced_ ? sizeof(uint16_t) : 0);
  }

  // Where the slots of a pass start on the board.
  uint64_t slots_of(int32_t pass) const { return (ordering_.passes() + pass * tiles_) * kDigits; }

  Line count_digits(const Line& keys) const {
    const Line board = expander_.zeros(slots_of(ordering_.passes()), sizeof(uint32_t));
    expander_.run_with(program_.kernel(fmt::format("freshet_count_all_digits<{}>",
                                                   ordering_.template_arguments())),
                       keys.shape, {keys, ordering_.rule(), board.first(slots_of(0))});
    return board;
  }

  void pass_over_tiles(int32_t pass, const Pairs& from, const Pairs& to, const Line& board) {
    expander_.run(
        program_.kernel(fmt::format("freshet_sort_tiles<{}, freshet_Bytes, {:d}, {:d}, {}, {}>",
                                    ordering_.template_arguments(), value_bytes_ > 0, is_traced_,
                                    kSortGroupSize, rows_)),
        tiles_ * kSortGroupSize, from.keys, from.values, ordering_.rule(), ordering_.padding(),
        pass, static_cast<int32_t>(slots_of(pass)), to.keys, to.values, board);
  }

  void pass_over_chunks(int32_t pass, const Pairs& from, const Pairs& to) {
    const std::string ordering = ordering_.template_arguments();
    const int32_t length = expander_.chunk_length(count_, kLeastSortedChunk);
    const uint64_t chunks = divide_up(count_, length);
    const Line counts = expander_.undefined(chunks * kDigits, sizeof(uint32_t));
    expander_.run(program_.kernel(fmt::format("freshet_count_digits<{}>", ordering)), chunks,
                  from.keys, ordering_.rule(), pass, length, counts);
    expander_.run(program_.kernel(fmt::format("freshet_sort_chunks<{}, freshet_Bytes, {:d}>",
                                              ordering, value_bytes_ > 0)),
                  chunks, from.keys, from.values, ordering_.rule(), pass, length,
                  sum_earlier(expander_, counts), to.keys, to.values);
  }

  Expander& expander_;
  const Ordering& ordering_;
  uint64_t count_;
  uint32_t value_bytes_;
  Program program_;
  bool is_traced_;  // a tile must note where each key came from, to check that it is stable
  uint32_t rows_;
  uint64_t tiles_;
};

void sort_keys(Expander& expander, const Ordering& ordering) {
  Sorter sorter(expander, ordering, expander.line(0).size(), 0);
  sorter.sort({expander.line(0), sorter.spare_values()}, {expander.line(1), sorter.spare_values()});
}

void sort_pairs(Expander& expander, const Ordering& ordering, uint32_t value_bytes) {
  Sorter(expander, ordering, expander.line(0).size(), value_bytes)
      .sort({expander.line(0), expander.line(2)}, {expander.line(1), expander.line(3)});
}

void sort_places(Expander& expander, const Ordering& ordering, uint32_t value_bytes) {
  const Program program = Program::of_library("sort.br", value_bytes);
  const uint64_t count = expander.line(0).size();
  Sorter sorter(expander, ordering, count, sizeof(int32_t));
  const Line numbers = sorter.spare_values();
  const Line places = sorter.spare_values();
  expander.run(program.kernel("freshet_number"), count, numbers);
  sorter.sort({expander.line(0), numbers}, {expander.line(1), places});
  expander.run(program.kernel("freshet_permute<freshet_Bytes>"), count, expander.line(2), places,
               expander.line(3));
}

void record_sort(Job& job, const Operand& keys, const Operand* values, Order order, unsigned bits) {
  const Ordering ordering(keys.numbers(), order, bits);
  if (values != nullptr) values->require_count_of(keys);
  if (keys.count() <= 1) return;
  if (values != nullptr) values->require_apart_from(keys);
  std::vector given = {job.to_read(keys), job.to_overwrite(keys)};
  if (values != nullptr)
    given.insert(given.end(), {job.to_read(*values), job.to_overwrite(*values)});
  const uint32_t bytes = values != nullptr ? values->element_bytes() : 0;
  const std::string choices =
      fmt::format("{} {} {}", keys.numbers().name, order == kDescending, bits);
  job.record({.kind = Collective::Kind::Sort, .choices = choices}, choices, given,
             [=](Expander& expander) {
               if (bytes == 0) return sort_keys(expander, ordering);
               (bytes <= kMaxCarriedBytes ? sort_pairs : sort_places)(expander, ordering, bytes);
             });
}

}  // namespace
}  // namespace freshet::collectives

void freshet::detail::sort(View* keys, View* values, bool has_values, Order order, unsigned bits) {
  using namespace collectives;
  const Operand by{"keys", keys};
  const Operand with{"values", values};
  const auto work = [&](Job& job) {
    record_sort(job, by, has_values ? &with : nullptr, order, bits);
  };
  has_values ? Job::perform("sort_by_key", {}, {by, with}, work)
             : Job::perform("sort", {}, {by}, work);
}
