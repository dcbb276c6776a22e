#include "files/npy_header.h"

#include <algorithm>
#include <charconv>
#include <cstring>
#include <set>
#include <string_view>

namespace freshet::files {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr size_t kLengthOffset = kMagic.size() + 2;  // after the version
constexpr size_t kDataAlignment = 64;
constexpr size_t kMaxAxes = 64;  // NumPy's own limit
constexpr size_t kMaxQuoted = 24;

struct Kind {
  char letter;
  std::string_view name;
  bool is_number;
};

constexpr Kind kKinds[] = {
    {'b', "bool", true},     {'i', "int", true},        {'u', "uint", true},
    {'f', "float", true},    {'c', "complex", true},    {'O', "pickled objects", false},
    {'S', "strings", false}, {'U', "strings", false},   {'V', "raw bytes", false},
    {'M', "dates", false},   {'m', "durations", false},
};

const Kind* find_kind(char letter) {
  const Kind* kind = std::ranges::find(kKinds, letter, &Kind::letter);
  return kind != std::end(kKinds) ? kind : nullptr;
}

// Text from a file, fit for a message.
std::string excerpt(std::string_view text) {
  std::string shown(text.substr(0, kMaxQuoted));
  std::ranges::replace_if(shown, [](char c) { return c < ' ' || c > '~'; }, '?');
  return "'" + shown + (text.size() > kMaxQuoted ? "...'" : "'");
}

// The few forms of a Python literal that a header uses.
class Literal {
 public:
  explicit Literal(std::string_view text) : rest_(text) {}

  bool accept(std::string_view token) {
    skip_space();
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!accept(token)) fail(excerpt(token));
  }

  void expect_end() {
    skip_space();
    if (!rest_.empty()) fail("its end");
  }

  // Items with commas between them, and perhaps one after the last.
  template <class Item>
  void sequence(std::string_view open, std::string_view close, Item item) {
    expect(open);
    while (!accept(close)) {
      item();
      if (!accept(",")) return expect(close);
    }
  }

  std::string_view string() {
    accept("u");  // Python 2's
    const char quote = accept("'") ? '\'' : accept("\"") ? '"' : '\0';
    const size_t length = rest_.find(quote);
    if (quote == '\0' || length == std::string_view::npos) fail("a string");
    const std::string_view text = rest_.substr(0, length);
    rest_.remove_prefix(length + 1);
    return text;
  }

  bool boolean() {
    if (accept("True")) return true;
    if (!accept("False")) fail("True or False");
    return false;
  }

  uint64_t extent() {
    skip_space();
    uint64_t value = 0;
    const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value);
    if (error != std::errc()) fail("an extent from 0 to 2^64");
    rest_.remove_prefix(end - rest_.data());
    accept("L");  // Python 2's
    return value;
  }

 private:
  void skip_space() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
  }

  [[noreturn]] void fail(std::string_view wanted) const {
    throw Error("its header is malformed: expected {} at {}", wanted,
                rest_.empty() ? "its end" : excerpt(rest_));
  }

  std::string_view rest_;
};

// Such as '<f4': a byte order, a kind and a size.
void parse_type(Literal& literal, NpyHeader& header) {
  if (literal.accept("[")) throw Error("it holds records; save each field as an array of its own");
  const std::string_view spelling = literal.string();
  std::string_view text = spelling;
  header.is_big_endian = text.starts_with('>');
  if (text.find_first_of("<>=|") == 0) text.remove_prefix(1);
  const Kind* kind = text.empty() ? nullptr : find_kind(text[0]);
  if (kind != nullptr && !kind->is_number) throw Error("it holds {}, not numbers", kind->name);
  const char* const end = text.data() + text.size();
  uint8_t bytes = 0;
  if (kind == nullptr || std::from_chars(text.data() + 1, end, bytes).ptr != end ||
      !std::has_single_bit(bytes) || (kind->letter == 'b' && bytes != 1)) {
    throw Error("its header names the unknown type {}", excerpt(spelling));
  }
  header.number = {kind->letter, bytes};
}

void parse_shape(Literal& literal, Shape& shape) {
  literal.sequence("(", ")", [&] {
    if (shape.size() == kMaxAxes) throw Error("its header lists over {} axes", kMaxAxes);
    shape.push_back(literal.extent());
  });
}

void parse_dictionary(std::string_view text, NpyHeader& header) {
  std::set<std::string_view> missing = {"descr", "fortran_order", "shape"};
  Literal literal(text);
  literal.sequence("{", "}", [&] {
    const std::string_view key = literal.string();
    if (missing.erase(key) == 0) throw Error("its header has the stray key {}", excerpt(key));
    literal.expect(":");
    if (key == "descr") parse_type(literal, header);
    if (key == "fortran_order") header.is_fortran_order = literal.boolean();
    if (key == "shape") parse_shape(literal, header.shape);
  });
  literal.expect_end();
  if (!missing.empty()) throw Error("its header lacks the key '{}'", *missing.begin());
}

std::string_view find_dictionary(std::string_view file) {
  if (file.empty()) throw Error("it is empty");
  if (file.starts_with("PK")) throw Error("it is a .npz archive; unzip it into .npy files");
  if (!kMagic.starts_with(file.substr(0, kMagic.size()))) throw Error("it is not a .npy file");
  const auto require = [&](uint64_t bytes) {
    if (file.size() < bytes) throw Error("it is truncated: it ends inside its header");
  };
  require(kLengthOffset);
  const int major = static_cast<uint8_t>(file[kMagic.size()]);
  const int minor = static_cast<uint8_t>(file[kMagic.size() + 1]);
  if (major < 1 || major > 3 || minor != 0) {
    throw Error("its format version is {}.{}, not 1.0, 2.0 or 3.0", major, minor);
  }
  const size_t start = kLengthOffset + (major == 1 ? 2 : 4);
  require(start);
  uint64_t length = 0;
  std::memcpy(&length, file.data() + kLengthOffset, start - kLengthOffset);
  if (start + length > kMaxNpyHeaderBytes) {
    throw Error("its header claims an absurd length of {} bytes", length);
  }
  require(start + length);
  return file.substr(start, length);
}

uint64_t data_bytes(const NpyHeader& header) {
  if (std::ranges::count(header.shape, 0) > 0) return 0;
  uint64_t bytes = header.number.bytes;
  for (const uint64_t extent : header.shape) {
    if (__builtin_mul_overflow(bytes, extent, &bytes)) {
      throw Error("its header claims the absurd shape {}", describe(header.shape));
    }
  }
  return bytes;
}

}  // namespace

NpyHeader parse_npy_header(ByteSpan start) {
  const std::string_view file(reinterpret_cast<const char*>(start.data()), start.size());
  const std::string_view dictionary = find_dictionary(file);
  NpyHeader header{};
  parse_dictionary(dictionary, header);
  header.data_offset = dictionary.data() + dictionary.size() - file.data();
  header.data_bytes = data_bytes(header);
  return header;
}

std::string make_npy_header(Number number, const Shape& shape) {
  constexpr size_t kStart = kLengthOffset + 2;
  std::string text =
      fmt::format("{{'descr': '{}{}{}', 'fortran_order': False, 'shape': {}, }}",
                  number.bytes == 1 ? '|' : '<', number.kind, number.bytes, describe(shape));
  text.append(kDataAlignment - 1 - (kStart + text.size()) % kDataAlignment, ' ');
  text += '\n';
  const std::string version_and_length = {1, 0, static_cast<char>(text.size()),
                                          static_cast<char>(text.size() >> 8)};
  return std::string(kMagic) + version_and_length + text;
}

std::string describe(Number number) {
  if (number.kind == 'b') return "bool";
  return fmt::format("{}{}", find_kind(number.kind)->name, 8 * number.bytes);
}

std::string describe(const Shape& shape) {
  std::string text;
  for (const uint64_t extent : shape) text += (text.empty() ? "" : ", ") + std::to_string(extent);
  return fmt::format("({}{})", text, shape.size() == 1 ? "," : "");
}

}  // namespace freshet::files
