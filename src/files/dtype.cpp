#include "files/dtype.h"

#include <algorithm>

namespace freshet::files {
namespace {

constexpr size_t kMaxQuoted = 40;

struct Kind {
  char letter;
  std::string_view name;
  uint32_t sizes;  // of a number: those that it can have, which are powers of two
};

constexpr Kind kKinds[] = {
    {'b', "bool", 1},
    {'i', "int", 1 | 2 | 4 | 8},
    {'u', "uint", 1 | 2 | 4 | 8},
    {'f', "float", 2 | 4 | 8 | sizeof(long double)},
    {'c', "complex", 8 | 16 | 2 * sizeof(long double)},
    {'S', "strings", 0},
    {'U', "strings", 0},
    {'V', "raw bytes", 0},
    {'M', "dates", 0},
    {'m', "durations", 0},
    {kRecord, "records", 0},
};

const Kind& kind_of(Number item) { return *std::ranges::find(kKinds, item.kind, &Kind::letter); }

}  // namespace

bool Dtype::is_number() const { return kind_of(item).sizes != 0; }

uint64_t Dtype::bytes() const { return bytes_of(item.bytes, shape); }

bool is_known(Number item) {
  if (item.kind == kRecord || std::ranges::count(kKinds, item.kind, &Kind::letter) == 0)
    return false;
  const uint32_t sizes = kind_of(item).sizes;
  return sizes == 0 || (std::has_single_bit(item.bytes) && (sizes & item.bytes) != 0);
}

uint64_t bytes_of(uint64_t item_bytes, const Shape& shape) {
  if (std::ranges::count(shape, 0) > 0) return 0;
  uint64_t bytes = item_bytes;
  for (const uint64_t extent : shape) {
    if (__builtin_mul_overflow(bytes, extent, &bytes)) {
      throw Error("its header claims the absurd shape {}", describe(shape));
    }
  }
  return bytes;
}

std::string describe(Number item) {
  const Kind& kind = kind_of(item);
  return kind.sizes > 1 ? fmt::format("{}{}", kind.name, 8 * item.bytes) : std::string(kind.name);
}

std::string describe(const Shape& shape) {
  std::string text;
  for (const uint64_t extent : shape) text += (text.empty() ? "" : ", ") + std::to_string(extent);
  return fmt::format("({}{})", text, shape.size() == 1 ? "," : "");
}

std::string excerpt(std::string_view text) {
  std::string shown(text.substr(0, kMaxQuoted));
  std::ranges::replace_if(shown, [](char c) { return c < ' ' || c > '~'; }, '?');
  return "'" + shown + (text.size() > kMaxQuoted ? "...'" : "'");
}

}  // namespace freshet::files
