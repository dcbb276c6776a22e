// From a file's bytes to the text that its author saw.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "lang/report.h"
#include "lang/token.h"

namespace freshet::lang {

struct PlainText {
  std::string text;
  bool is_retyped = false;  // a C++ compiler would not read the bytes as this text
};

// Decodes by the byte-order mark, if there is one. Outside comments and literals, pasted
// spaces become plain ones and invisible characters go. Bytes that do not decode stay as they are.
PlainText plain_text(std::string bytes);

// Whether `plain_text` could make nothing of it.
bool is_undecoded(std::string_view text);

// How many bytes the pasted space or invisible character at the start of `text` has, or 0.
size_t pasted_blank_length(std::string_view text);

// How many bytes the first character has, be it UTF-8 or Latin-1.
size_t character_length(std::string_view text);

struct Lookalike {
  uint32_t offset;
  std::string description;  // "a curly quote (U+201C)"
  std::string_view plain;   // what was meant; empty for an invisible character
};

// The characters outside comments and literals that only look like C++'s punctuation or spacing.
std::vector<Lookalike> find_lookalikes(std::string_view text);
void reject_lookalikes(TokenSpan tokens, Reporter& reporter);

}  // namespace freshet::lang
