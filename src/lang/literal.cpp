#include "lang/literal.h"

#include <bit>
#include <cctype>
#include <charconv>
#include <limits>

namespace freshet::lang {
namespace {

constexpr std::string_view kMalformed = "is not a valid number";

Literal read_real(std::string_view text, bool is_hex) {
  Literal literal{.scalar = Scalar::Float};
  const auto format = is_hex ? std::chars_format::hex : std::chars_format::general;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), literal.real, format);
  if (error == std::errc::result_out_of_range) return {.fault = "is out of the range of double"};
  const std::string_view suffix(end, text.end());
  if (error != std::errc()) return {.fault = kMalformed};
  if (suffix.empty()) {
    literal.is_flexible = true;
  } else if (suffix == "f") {
    // Rounding through double could differ in the last place.
    float single = 0;
    if (std::from_chars(text.begin(), end, single, format).ec == std::errc()) literal.real = single;
  } else if (suffix == "l" || suffix == "lf") {
    literal.scalar = Scalar::Double;
  } else {
    return {.fault = kMalformed};
  }
  return literal;
}

Literal read_integer(std::string_view text, int base) {
  uint64_t value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value, base);
  if (error == std::errc::result_out_of_range) return {.fault = "does not fit in 64 bits"};
  if (error != std::errc()) return {.fault = kMalformed};
  std::string_view suffix(end, text.end());
  const bool is_unsigned = suffix.starts_with('u') || suffix.ends_with('u');
  if (is_unsigned) suffix = suffix.substr(suffix.starts_with('u') ? 1 : 0, suffix.size() - 1);
  if (!suffix.empty() && suffix != "l" && suffix != "ll") return {.fault = kMalformed};

  // C's rule: the first type that holds it, where decimals without a suffix stay signed.
  const auto integer = static_cast<int64_t>(value);
  if (suffix.empty() && value <= std::numeric_limits<uint32_t>::max()) {
    if (!is_unsigned && value <= std::numeric_limits<int32_t>::max()) return {Scalar::Int, integer};
    if (is_unsigned || base != 10) return {Scalar::UInt, integer};
  }
  return {is_unsigned || integer < 0 ? Scalar::ULong : Scalar::Long, integer};
}

Literal read_number(std::string_view spelling) {
  std::string lowered;
  for (const char c : spelling) {
    if (c != '\'') lowered += static_cast<char>(std::tolower(static_cast<uint8_t>(c)));
  }
  const std::string_view text = lowered;
  const auto has_any = [&](const char* marks) {
    return text.find_first_of(marks) != std::string_view::npos;
  };
  if (text.starts_with("0x")) {
    return has_any(".p") ? read_real(text.substr(2), true) : read_integer(text.substr(2), 16);
  }
  if (text.starts_with("0b")) return read_integer(text.substr(2), 2);
  if (has_any(".ef")) return read_real(text, false);
  return read_integer(text, text.starts_with('0') ? 8 : 10);
}

size_t most_digits_after(char escape) {
  switch (escape) {
    case 'x': return std::string_view::npos;
    case 'u': return 4;
    case 'U': return 8;
    default: return 3;
  }
}

// These two take one character off the front of `text`.
std::optional<uint32_t> take_escape(std::string_view& text) {
  constexpr std::string_view kNames = "abefnrtv\\'\"?";
  constexpr std::string_view kMeanings = "\a\b\x1b\f\n\r\t\v\\'\"?";
  text.remove_prefix(1);
  if (const size_t found = kNames.find(text.front()); found != std::string_view::npos) {
    text.remove_prefix(1);
    return kMeanings[found];
  }
  const bool is_hex = text.front() == 'x' || text.front() == 'u' || text.front() == 'U';
  const std::string_view digits = text.substr(is_hex ? 1 : 0, most_digits_after(text.front()));
  uint32_t code = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), code, is_hex ? 16 : 8);
  text = {end, text.end()};
  return error == std::errc() ? std::optional(code) : std::nullopt;
}

// A byte that starts no UTF-8 sequence is taken as Latin-1.
uint32_t take_code_point(std::string_view& text) {
  const auto first = static_cast<uint8_t>(text.front());
  const size_t length = std::countl_one(first);
  if (length < 2 || length > text.size()) {
    text.remove_prefix(1);
    return first;
  }
  uint32_t code = first & (0x7f >> length);
  for (const char c : text.substr(1, length - 1)) code = code << 6 | (c & 0x3f);
  text.remove_prefix(length);
  return code;
}

Literal read_character(std::string_view spelling) {
  const std::string_view prefix = spelling.substr(0, spelling.find('\''));
  std::string_view text = spelling.substr(prefix.size() + 1, spelling.size() - prefix.size() - 2);
  if (text.empty()) return {.fault = "holds no character"};
  const size_t bytes = text.size();
  const bool is_escape = text.front() == '\\';
  const std::optional<uint32_t> code = is_escape ? take_escape(text) : take_code_point(text);
  if (!code) return {.fault = "has an unknown escape"};
  if (!text.empty()) return {.fault = "holds more than one character"};

  Scalar scalar = Scalar::Char;
  if (prefix == "L") scalar = kWideChar;
  if (prefix == "u") scalar = Scalar::UShort;
  if (prefix == "U") scalar = Scalar::UInt;
  const bool fits = uint64_t{*code} >> (8 * size_of(scalar)) == 0 &&
                    (scalar != Scalar::Char || is_escape || bytes == 1);
  if (!fits) return {.fault = "does not fit its type; a wide character is written L'x'"};
  return {scalar, wrap(scalar, *code)};
}

}  // namespace

Literal read_literal(const Token& token) {
  return token.kind == TokenKind::Number ? read_number(token.text) : read_character(token.text);
}

std::optional<std::string> read_string(const Token& token) {
  if (!token.text.starts_with('"') || !token.text.ends_with('"')) return std::nullopt;
  std::string bytes;
  for (std::string_view text = token.text.substr(1, token.text.size() - 2); !text.empty();) {
    if (text.front() != '\\') {
      bytes += text.front();
      text.remove_prefix(1);
      continue;
    }
    const std::optional<uint32_t> code = take_escape(text);
    if (!code || *code > UINT8_MAX) return std::nullopt;
    bytes += static_cast<char>(*code);
  }
  return bytes;
}

}  // namespace freshet::lang
