#pragma once

#include <algorithm>
#include <initializer_list>
#include <span>

#include "lang/host_file.h"
#include "lang/source.h"

namespace freshet::lang {

// Keywords are Words: most of Brook's are ordinary names elsewhere.
enum class TokenKind : uint8_t { End, Word, Number, Character, String, Punctuator, Stray };

struct Token {
  std::string_view text;
  // A token from a macro's body is located at the macro's use; an argument stays where it is.
  Location location;
  // The text of `location.file` that it comes from: itself, or the whole outermost use of a macro.
  ByteRange origin;
  TokenKind kind = TokenKind::End;
  bool starts_line = false;
  bool follows_space = false;
  bool never_expands = false;  // names a macro, but was met during that macro's own expansion
  uint8_t packing = 0;         // the most alignment that #pragma pack allows here; 0 for any

  bool is(std::string_view spelling) const { return text == spelling; }
  bool is_any(std::initializer_list<std::string_view> spellings) const {
    return std::ranges::find(spellings, text) != spellings.end();
  }
  bool is_word() const { return kind == TokenKind::Word; }
  bool is_end() const { return kind == TokenKind::End; }
  // 1 for an opening bracket of any shape, -1 for a closing one.
  int nesting() const {
    if (kind != TokenKind::Punctuator) return 0;
    const char c = text.front();
    if (c == '(' || c == '[' || c == '{') return 1;
    return c == ')' || c == ']' || c == '}' ? -1 : 0;
  }
};

using Tokens = std::vector<Token>;
using TokenSpan = std::span<const Token>;

inline constexpr Token kEndToken;

inline const Token& token_at(TokenSpan tokens, size_t index) {
  return index < tokens.size() ? tokens[index] : kEndToken;
}

// The index after the bracket that closes the one at `open`, or the size if none does.
size_t skip_brackets(TokenSpan tokens, size_t open);

// The tokens' text, with one space wherever there was any.
std::string spell(TokenSpan tokens);

// The text as a string literal on one line.
std::string quote(std::string_view text);

}  // namespace freshet::lang
