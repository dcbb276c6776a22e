// Text to the preprocessing tokens of C++, which host code and kernels share.
#pragma once

#include "lang/token.h"

namespace freshet::lang {

inline constexpr size_t kMaxTokens = 4'000'000;  // in a file and its headers

struct Lexed {
  Tokens tokens;
  std::optional<Location> open_comment;  // a comment that never ends
};

// Accepts any bytes: what is no token, such as a quotation that does not end, becomes Stray.
// `text` must outlive the tokens. Stops after one more than `max_tokens`.
Lexed lex(std::string_view text, uint32_t file, Sources& sources, size_t max_tokens = SIZE_MAX);

}  // namespace freshet::lang
