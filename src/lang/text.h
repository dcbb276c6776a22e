// From a file's bytes to the text that its author saw.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace freshet::lang {

struct PlainText {
  std::string text;
  bool is_retyped = false;  // a C++ compiler would not read the bytes as this text
};

// Decodes by the byte-order mark, if there is one. Outside string and character literals, pasted
// spaces become plain ones and invisible characters go. Bytes that do not decode stay as they are.
PlainText plain_text(std::string bytes);

// Whether `plain_text` could make nothing of it.
bool is_undecoded(std::string_view text);

// How many bytes the pasted space or invisible character at the start of `text` has, or 0.
size_t pasted_blank_length(std::string_view text);

// How many bytes the first character has, be it UTF-8 or Latin-1.
size_t character_length(std::string_view text);

struct Lookalike {
  size_t offset;
  std::string description;  // "a curly quote (U+201C)"
  std::string_view plain;   // what was meant; empty for an invisible character
};

// The first character of a word that only looks like C++'s punctuation or spacing.
std::optional<Lookalike> find_lookalike(std::string_view word);

}  // namespace freshet::lang
