#include "lang/token.h"

namespace freshet::lang {

size_t skip_brackets(TokenSpan tokens, size_t open) {
  int depth = 0;
  for (size_t at = open; at < tokens.size(); ++at) {
    depth += tokens[at].nesting();
    if (depth <= 0) return at + 1;
  }
  return tokens.size();
}

std::string spell(TokenSpan tokens) {
  std::string text;
  for (const Token& token : tokens) {
    if (token.follows_space && !text.empty()) text += ' ';
    text += token.text;
  }
  return text;
}

std::string quote(std::string_view text) {
  std::string result = "\"";
  for (const char c : text) {
    if (c == '"' || c == '\\') result += '\\';
    result += c == '\n' || c == '\r' ? ' ' : c;
  }
  return result + '"';
}

}  // namespace freshet::lang
