#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "collectives/histogram.h"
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
  std::string bin_kernel() const { return fmt::format("freshet_{}_digit_bin", kind_); }
  Argument rule() const { return {nullptr, rule_.data(), size_t{2} * bytes_}; }
  Argument padding() const { return {nullptr, &padding_, bytes_}; }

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
  stream keys;
  stream values;
};

class Sorter {
 public:
  // No bytes stands for no values.
  Sorter(Job& job, const Ordering& ordering, uint64_t count, uint32_t value_bytes)
      : job_(job),
        ordering_(ordering),
        count_(count),
        value_bytes_(value_bytes),
        program_(Program::of_library("sort.br", std::max(value_bytes, 1U))),
        is_traced_(value_bytes > 0 || !ordering.tells_keys_apart()),
        rows_(std::min(kMaxRows,
                       (job.tile_bytes() - kCursorBytes) / kSortGroupSize / staged_bytes())),
        tiles_(divide_up(count, uint64_t{kSortGroupSize} * rows_)) {}

  stream spare_values() const {
    return job_.undefined(value_bytes_ > 0 ? count_ : 1, std::max(value_bytes_, 1U));
  }

  // The last pass writes to what `destination` gives, which is told what that pass reads.
  void sort(Pairs from, const std::function<Pairs(std::span<const Argument>)>& destination) {
    // The board is indexed by an int.
    const bool uses_tiles = job_.uses_tiles() && slots_of(ordering_.passes()) <= INT32_MAX / 2;
    const stream board = uses_tiles ? count_digits(from.keys) : stream();
    for (int32_t pass = 0; pass < ordering_.passes(); pass++) {
      const Pairs to =
          pass + 1 < ordering_.passes()
              ? Pairs{job_.undefined(count_, ordering_.key_bytes()), spare_values()}
              : destination(std::array{Job::argument(from.keys), Job::argument(from.values)});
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

  stream count_digits(const stream& keys) const {
    stream board = job_.zeros(slots_of(ordering_.passes()), sizeof(uint32_t));
    count_in_tiles(program_, keys,
                   {ordering_.key_type(), ordering_.rule_type(), ordering_.bin_kernel(),
                    ordering_.rule(), ordering_.passes() * kDigits, ordering_.key_bytes()},
                   board);
    return board;
  }

  void pass_over_tiles(int32_t pass, const Pairs& from, const Pairs& to, const stream& board) {
    Job::run(
        program_.kernel(fmt::format("freshet_sort_tiles<{}, freshet_Bytes, {:d}, {:d}, {}, {}>",
                                    ordering_.template_arguments(), value_bytes_ > 0, is_traced_,
                                    kSortGroupSize, rows_)),
        tiles_ * kSortGroupSize, from.keys, from.values, ordering_.rule(), ordering_.padding(),
        pass, static_cast<int32_t>(slots_of(pass)), to.keys, to.values, board);
  }

  void pass_over_chunks(int32_t pass, const Pairs& from, const Pairs& to) {
    const std::string ordering = ordering_.template_arguments();
    const int32_t length = job_.chunk_length(count_, kLeastSortedChunk);
    const uint64_t chunks = divide_up(count_, length);
    const stream counts = job_.undefined(chunks * kDigits, sizeof(uint32_t));
    Job::run(program_.kernel(fmt::format("freshet_count_digits<{}>", ordering)), chunks, from.keys,
             ordering_.rule(), pass, length, counts);
    Job::run(program_.kernel(fmt::format("freshet_sort_chunks<{}, freshet_Bytes, {:d}>", ordering,
                                         value_bytes_ > 0)),
             chunks, from.keys, from.values, ordering_.rule(), pass, length,
             sum_earlier(job_, counts), to.keys, to.values);
  }

  Job& job_;
  const Ordering& ordering_;
  uint64_t count_;
  uint32_t value_bytes_;
  Program program_;
  bool is_traced_;  // a tile must note where each key came from, to check that it is stable
  uint32_t rows_;
  uint64_t tiles_;
};

void sort_keys(Job& job, const Ordering& ordering, const Operand& keys) {
  Sorter sorter(job, ordering, keys.count(), 0);
  sorter.sort({Job::to_read(keys), sorter.spare_values()}, [&](std::span<const Argument> needed) {
    return Pairs{job.to_overwrite(keys, needed), sorter.spare_values()};
  });
}

void sort_pairs(Job& job, const Ordering& ordering, const Operand& keys, const Operand& values) {
  Sorter sorter(job, ordering, keys.count(), values.element_bytes());
  sorter.sort({Job::to_read(keys), Job::to_read(values)}, [&](std::span<const Argument> needed) {
    return Pairs{job.to_overwrite(keys, needed), job.to_overwrite(values, needed)};
  });
}

void sort_places(Job& job, const Ordering& ordering, const Operand& keys, const Operand& values) {
  const Program program = Program::of_library("sort.br", values.element_bytes());
  Sorter sorter(job, ordering, keys.count(), sizeof(int32_t));
  const stream numbers = sorter.spare_values();
  const stream places = sorter.spare_values();
  Job::run(program.kernel("freshet_number"), keys.count(), numbers);
  sorter.sort({Job::to_read(keys), numbers}, [&](std::span<const Argument> needed) {
    return Pairs{job.to_overwrite(keys, needed), places};
  });
  const stream unsorted = Job::copy_of(values);
  Job::run(program.kernel("freshet_permute<freshet_Bytes>"), keys.count(), unsorted, places,
           job.to_overwrite(values));
}

}  // namespace
}  // namespace freshet::collectives

void freshet::detail::sort(View* keys, View* values, bool has_values, Order order, unsigned bits) {
  using namespace collectives;
  const Operand by{"keys", keys};
  const Operand with{"values", values};
  if (!has_values) {
    return Job::perform("sort", {}, {by}, [&](Job& job) {
      const Ordering ordering(by.numbers(), order, bits);
      if (by.count() > 1) sort_keys(job, ordering, by);
    });
  }
  Job::perform("sort_by_key", {}, {by, with}, [&](Job& job) {
    const Ordering ordering(by.numbers(), order, bits);
    with.require_count_of(by);
    if (by.count() <= 1) return;
    if (keys->stream == values->stream && keys->box().overlaps(values->box())) {
      refuse("'values' overlaps 'keys'");
    }
    const bool is_carried = with.element_bytes() <= kMaxCarriedBytes;
    (is_carried ? sort_pairs : sort_places)(job, ordering, by, with);
  });
}
