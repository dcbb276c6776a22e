#include "lang/text.h"

#include <fmt/core.h>
#include <iconv.h>

#include <algorithm>
#include <bit>
#include <optional>

#include "lang/lexer.h"

namespace freshet::lang {
namespace {

using namespace std::string_view_literals;

struct Encoding {
  std::string_view mark;
  const char* name;
};

constexpr std::string_view kUtf8Mark = "\xef\xbb\xbf";
constexpr Encoding kWideEncodings[] = {{"\xff\xfe\0\0"sv, "UTF-32LE"},
                                       {"\0\0\xfe\xff"sv, "UTF-32BE"},
                                       {"\xff\xfe", "UTF-16LE"},
                                       {"\xfe\xff", "UTF-16BE"}};

const Encoding* wide_encoding_of(std::string_view bytes) {
  const auto* const found = std::ranges::find_if(
      kWideEncodings, [&](const Encoding& encoding) { return bytes.starts_with(encoding.mark); });
  return found == std::end(kWideEncodings) ? nullptr : found;
}

std::optional<std::string> to_utf8(std::string bytes, const char* encoding) {
  iconv_t converter = iconv_open("UTF-8", encoding);
  if (reinterpret_cast<intptr_t>(converter) == -1) return std::nullopt;
  std::string text(2 * bytes.size(), '\0');
  char* from = bytes.data();
  char* to = text.data();
  size_t unread = bytes.size();
  size_t room = text.size();
  iconv(converter, &from, &unread, &to, &room);
  iconv_close(converter);
  text.resize(text.size() - room);
  return unread == 0 ? std::optional(std::move(text)) : std::nullopt;
}

// What word processors, web pages and PDF files put into code.
struct Pasted {
  char32_t first;
  char32_t last;
  std::string_view plain;
  std::string_view name;

  bool is_blank() const { return plain.empty() || plain == " "; }
};

constexpr std::string_view kSpace = "a typographic space";
constexpr std::string_view kInvisible = "an invisible character";
constexpr std::string_view kCurly = "a curly quote";
constexpr std::string_view kDash = "a typographic dash";
constexpr std::string_view kFullWidthStandIn = "its ASCII form";

// The first few are as Windows-1252 has them.
constexpr Pasted kPasted[] = {{0x91, 0x92, "'", kCurly},
                              {0x93, 0x94, "\"", kCurly},
                              {0x96, 0x97, "-", kDash},
                              {0xa0, 0xa0, " ", "a no-break space"},
                              {0xad, 0xad, "", "a soft hyphen"},
                              {0xb4, 0xb4, "'", "an accent"},
                              {0xd7, 0xd7, "*", "a multiplication sign"},
                              {0xf7, 0xf7, "/", "a division sign"},
                              {0x37e, 0x37e, ";", "a Greek question mark"},
                              {0x1680, 0x1680, " ", kSpace},
                              {0x180e, 0x180e, "", kInvisible},
                              {0x2000, 0x200a, " ", kSpace},
                              {0x200b, 0x200b, "", "a zero-width space"},
                              {0x200c, 0x200f, "", kInvisible},
                              {0x2010, 0x2015, "-", kDash},
                              {0x2018, 0x201b, "'", kCurly},
                              {0x201c, 0x201f, "\"", kCurly},
                              {0x2026, 0x2026, "...", "an ellipsis"},
                              {0x2028, 0x2029, " ", kSpace},
                              {0x202a, 0x202e, "", kInvisible},
                              {0x202f, 0x202f, " ", "a narrow no-break space"},
                              {0x2032, 0x2032, "'", "a prime"},
                              {0x2033, 0x2033, "\"", "a double prime"},
                              {0x205f, 0x205f, " ", kSpace},
                              {0x2060, 0x2069, "", kInvisible},
                              {0x2212, 0x2212, "-", "a typographic minus sign"},
                              {0x2217, 0x2217, "*", "a typographic asterisk"},
                              {0x2260, 0x2260, "!=", "a mathematical sign"},
                              {0x2264, 0x2264, "<=", "a mathematical sign"},
                              {0x2265, 0x2265, ">=", "a mathematical sign"},
                              {0x3000, 0x3000, " ", "an ideographic space"},
                              {0xfeff, 0xfeff, "", "a byte-order mark"},
                              {0xff01, 0xff5e, kFullWidthStandIn, "a full-width character"}};

char32_t first_code(std::string_view text) {
  const size_t length = character_length(text);
  char32_t code = static_cast<uint8_t>(text.front());
  if (length > 1) code &= 0x7fU >> length;
  for (const char c : text.substr(1, length - 1)) code = code << 6 | (c & 0x3f);
  return code;
}

const Pasted* pasted_at(std::string_view text) {
  if (text.empty() || static_cast<uint8_t>(text.front()) < 0x80) return nullptr;
  const char32_t code = first_code(text);
  const auto* const found = std::ranges::lower_bound(kPasted, code, {}, &Pasted::last);
  return found != std::end(kPasted) && found->first <= code ? found : nullptr;
}

struct Occurrence {
  size_t offset;
  size_t length;
  const Pasted* pasted;
};

void find_pasted(std::string_view text, size_t begin, size_t end, std::vector<Occurrence>& found) {
  for (size_t at = begin, length = 0; at < end; at += length) {
    const std::string_view rest = text.substr(at, end - at);
    length = character_length(rest);
    if (const Pasted* pasted = pasted_at(rest)) found.push_back({at, length, pasted});
    if (rest.starts_with("//")) length = std::min(rest.find_first_of("\r\n"), rest.size());
    if (rest.starts_with("/*")) length = std::min(rest.find("*/", 2), rest.size()) + 2;
  }
}

// Outside comments and literals.
std::vector<Occurrence> pasted_in_code(std::string_view text) {
  std::vector<Occurrence> found;
  if (std::ranges::none_of(text, [](char c) { return (c & 0x80) != 0; })) return found;
  Sources splices;
  size_t done = 0;
  for (const Token& token : lex(text, 0, splices, kMaxTokens).tokens) {
    const bool is_literal = token.kind == TokenKind::String || token.kind == TokenKind::Character;
    find_pasted(text, done, token.origin.begin, found);
    if (!is_literal) find_pasted(text, token.origin.begin, token.origin.end, found);
    done = token.origin.end;
  }
  find_pasted(text, done, text.size(), found);
  return found;
}

std::string with_plain_blanks(std::string_view text) {
  std::string result;
  size_t done = 0;
  for (const auto& [offset, length, pasted] : pasted_in_code(text)) {
    if (!pasted->is_blank()) continue;
    result.append(text.substr(done, offset - done)).append(pasted->plain);
    done = offset + length;
  }
  return result.append(text.substr(done));
}

// DOS editors end a file with Ctrl-Z, which C++ compilers refuse.
void blank_end_marks(std::string& text) {
  const auto tail = static_cast<ptrdiff_t>(text.find_last_not_of("\x1a\r\n") + 1);
  std::replace(text.begin() + tail, text.end(), '\x1a', ' ');
}

}  // namespace

PlainText plain_text(std::string bytes) {
  if (bytes.starts_with(kUtf8Mark)) bytes.erase(0, kUtf8Mark.size());
  std::optional<std::string> decoded;
  if (const Encoding* encoding = wide_encoding_of(bytes)) {
    decoded = to_utf8(bytes.substr(encoding->mark.size()), encoding->name);
    if (!decoded) return {std::move(bytes)};
  }
  std::string text = with_plain_blanks(decoded ? *decoded : bytes);
  blank_end_marks(text);
  const bool is_retyped = text != bytes;
  return {std::move(text), is_retyped};
}

bool is_undecoded(std::string_view text) {
  return wide_encoding_of(text) != nullptr || text.substr(0, 4).find('\0') != text.npos;
}

size_t pasted_blank_length(std::string_view text) {
  const Pasted* pasted = pasted_at(text);
  return pasted != nullptr && pasted->is_blank() ? character_length(text) : 0;
}

size_t character_length(std::string_view text) {
  const size_t length = std::countl_one(static_cast<uint8_t>(text.front()));
  const auto continues = [](char c) { return (c & 0xc0) == 0x80; };
  const bool is_utf8 = length >= 2 && length <= std::min<size_t>(4, text.size()) &&
                       std::ranges::all_of(text.substr(1, length - 1), continues);
  return is_utf8 ? length : 1;
}

std::vector<Lookalike> find_lookalikes(std::string_view text) {
  std::vector<Lookalike> found;
  for (const auto& [offset, length, pasted] : pasted_in_code(text)) {
    if (offset == 0 && text.starts_with(kUtf8Mark)) continue;
    const uint32_t code = first_code(text.substr(offset));
    found.push_back({static_cast<uint32_t>(offset),
                     length == 1 ? fmt::format("{} (byte 0x{:02X})", pasted->name, code)
                                 : fmt::format("{} (U+{:04X})", pasted->name, code),
                     pasted->plain});
  }
  return found;
}

void reject_lookalikes(TokenSpan tokens, Reporter& reporter) {
  // These would hide a kernel's first word, and so the whole kernel.
  const auto escape = std::ranges::find(tokens, "\x1b", &Token::text);
  if (escape != tokens.end()) {
    reporter.report("syntax", escape->location, "a terminal's colour code has no meaning in code",
                    "save the file as plain text");
  }
  for (const Token& token : tokens) {
    if (!token.is_word() && token.kind != TokenKind::Number) continue;
    const bool is_written = token.origin.end - token.origin.begin == token.text.size();
    for (const Lookalike& found : find_lookalikes(token.text)) {
      reporter.report(
          "syntax", {token.location.file, token.location.offset + (is_written ? found.offset : 0)},
          found.description + " has no meaning in code",
          fmt::format("retype it as {}", found.plain));
    }
  }
}

}  // namespace freshet::lang
