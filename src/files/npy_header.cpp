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
constexpr int kMaxNesting = 40;  // of records; more than kernels allow

// The few forms of a Python literal that a header uses.
class Literal {
 public:
  explicit Literal(std::string_view text) : rest_(text) {}

  bool is_at(std::string_view token) {
    skip_space();
    return rest_.starts_with(token);
  }

  bool accept(std::string_view token) {
    if (!is_at(token)) return false;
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

  // A backslash only keeps the next character from ending it.
  std::string string() {
    accept("u");  // Python 2's
    const char quote = accept("'") ? '\'' : accept("\"") ? '"' : '\0';
    std::string text;
    for (size_t i = 0; quote != '\0' && i < rest_.size(); i++) {
      if (rest_[i] == quote) {
        rest_.remove_prefix(i + 1);
        return text;
      }
      if (rest_[i] == '\\' && i + 1 < rest_.size()) i++;
      text += rest_[i];
    }
    fail("a string");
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

uint32_t narrow_size(uint64_t bytes) {
  if (bytes > INT32_MAX) throw Error("its header claims an absurd item of {} bytes", bytes);
  return static_cast<uint32_t>(bytes);
}

// Such as '<f4' or '<M8[ns]': a byte order, a kind, a size and a unit.
Dtype parse_plain_type(std::string_view spelling) {
  std::string_view text = spelling.substr(0, spelling.find('['));
  Dtype type{.is_big_endian = text.starts_with('>')};
  if (text.find_first_of("<>=|") == 0) text.remove_prefix(1);
  if (text.starts_with('O')) throw Error("it holds pickled objects, not numbers");
  const char* const end = text.data() + text.size();
  if (text.size() >= 2 && std::from_chars(text.data() + 1, end, type.item.bytes).ptr == end) {
    type.item.kind = text[0];
  }
  if (!is_known(type.item)) throw Error("its header names the unknown type {}", excerpt(spelling));
  if (type.item.kind == 'U') type.item.bytes = narrow_size(uint64_t{4} * type.item.bytes);
  return type;
}

void parse_shape(Literal& literal, Shape& shape) {
  literal.sequence("(", ")", [&] {
    if (shape.size() == kMaxAxes) throw Error("its header lists over {} axes", kMaxAxes);
    shape.push_back(literal.extent());
  });
}

Dtype parse_type(Literal& literal, int depth);

// A type, and perhaps the shape of an array of it, up to the end of their tuple.
Dtype parse_shaped_type(Literal& literal, int depth) {
  Dtype type = parse_type(literal, depth + 1);
  if (literal.accept(",") && literal.is_at("(")) {
    Shape shape;
    parse_shape(literal, shape);
    type.shape.insert(type.shape.begin(), shape.begin(), shape.end());
    literal.accept(",");
  }
  literal.expect(")");
  return type;
}

// A record is a list of (name, type, shape). A name may follow a title, and padding has none.
Dtype parse_type(Literal& literal, int depth) {
  if (depth > kMaxNesting) throw Error("its header nests records over {} deep", kMaxNesting);
  if (depth > 0 && literal.accept("(")) return parse_shaped_type(literal, depth);
  if (!literal.is_at("[")) return parse_plain_type(literal.string());
  Dtype record{.item = {kRecord, 0}};
  literal.sequence("[", "]", [&] {
    literal.expect("(");
    std::string name;
    const auto take_name = [&] { name = literal.string(); };
    literal.is_at("(") ? literal.sequence("(", ")", take_name) : take_name();
    literal.expect(",");
    Dtype field = parse_shaped_type(literal, depth);
    field.name = name;
    field.offset = record.item.bytes;
    record.item.bytes = narrow_size(field.offset + narrow_size(field.bytes()));
    if (!name.empty()) record.fields.push_back(std::move(field));
  });
  return record;
}

void parse_dictionary(std::string_view text, NpyHeader& header) {
  std::set<std::string_view> missing = {"descr", "fortran_order", "shape"};
  Literal literal(text);
  literal.sequence("{", "}", [&] {
    const std::string key = literal.string();
    if (missing.erase(key) == 0) throw Error("its header has the stray key {}", excerpt(key));
    literal.expect(":");
    if (key == "descr") header.type = parse_type(literal, 0);
    if (key == "fortran_order") header.is_fortran_order = literal.boolean();
    if (key == "shape") parse_shape(literal, header.shape);
  });
  literal.expect_end();
  if (!missing.empty()) throw Error("its header lacks the key '{}'", *missing.begin());
}

std::string_view find_dictionary(std::string_view file) {
  if (file.empty()) throw Error("it is empty");
  if (file.starts_with("PK")) throw Error("it is a .npz archive, which load_npz loads");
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

std::string python_string(std::string_view text) {
  std::string spelled = "'";
  for (const char c : text) {
    if (c == '\'' || c == '\\') spelled += '\\';
    spelled +=
        static_cast<unsigned char>(c) < ' ' ? fmt::format("\\x{:02x}", int{c}) : std::string(1, c);
  }
  return spelled + '\'';
}

std::string spell_type(const Dtype& type) {
  if (!type.is_record()) {
    return fmt::format("'{}{}{}'", type.item.bytes == 1 ? '|' : '<', type.item.kind,
                       type.item.bytes);
  }
  std::string text;
  uint64_t end = 0;
  const auto add = [&](const std::string& entry) { text += (text.empty() ? "" : ", ") + entry; };
  const auto pad_to = [&](uint64_t offset) {
    if (offset > end) add(fmt::format("('', '|V{}')", offset - end));
  };
  for (const Dtype& field : type.fields) {
    pad_to(field.offset);
    add(fmt::format("({}, {}{})", python_string(field.name), spell_type(field),
                    field.shape.empty() ? "" : ", " + describe(field.shape)));
    end = field.offset + field.bytes();
  }
  pad_to(type.item.bytes);
  return '[' + text + ']';
}

}  // namespace

NpyHeader parse_npy_header(ByteSpan start) {
  const std::string_view file = as_text(start);
  const std::string_view dictionary = find_dictionary(file);
  NpyHeader header{};
  parse_dictionary(dictionary, header);
  header.data_offset = dictionary.data() + dictionary.size() - file.data();
  header.data_bytes = bytes_of(header.type.item.bytes, header.shape);
  return header;
}

std::string make_npy_header(const Dtype& type, const Shape& shape) {
  std::string text = fmt::format("{{'descr': {}, 'fortran_order': False, 'shape': {}, }}",
                                 spell_type(type), describe(shape));
  if (text.size() + 2 * kDataAlignment > kMaxNpyHeaderBytes) {
    throw Error("its struct has too many members for a header of {} bytes", kMaxNpyHeaderBytes);
  }
  const bool is_ascii = std::ranges::none_of(text, [](char c) { return (c & 0x80) != 0; });
  const char version = !is_ascii ? 3 : text.size() + kDataAlignment > UINT16_MAX ? 2 : 1;
  const size_t length_bytes = version == 1 ? 2 : 4;
  text.append(kDataAlignment - 1 - (kLengthOffset + length_bytes + text.size()) % kDataAlignment,
              ' ');
  text += '\n';
  std::string start = std::string(kMagic) + version + '\0';
  for (size_t i = 0; i < length_bytes; i++) start += static_cast<char>(text.size() >> 8 * i);
  return start + text;
}

}  // namespace freshet::files
