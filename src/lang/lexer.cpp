#include "lang/lexer.h"

#include <array>

#include "lang/text.h"

namespace freshet::lang {
namespace {

// Each before its prefixes.
constexpr auto kLongPunctuators = std::to_array<std::string_view>(
    {"<<=", ">>=", "...", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||", "++",
     "--",  "+=",  "-=",  "*=", "/=", "%=", "&=", "|=", "^=", "->", "::", "##"});
constexpr std::string_view kPunctuators = "()[]{}<>+-*/%&|^~!=?:;,.#";
constexpr size_t kMaxRawDelimiter = 16;

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_newline(char c) { return c == '\n' || c == '\r'; }
bool is_blank(char c) { return c == ' ' || c == '\t' || c == '\v' || c == '\f' || c == '\x1a'; }
bool is_word_part(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || is_digit(c) || c == '_' || c == '$' ||
         static_cast<uint8_t>(c) >= 0x80;
}

bool is_encoding_prefix(std::string_view word) {
  return word.empty() || word == "L" || word == "u" || word == "U" || word == "u8";
}

class Lexer {
 public:
  Lexer(std::string_view text, uint32_t file, Sources& sources)
      : text_(text), file_(file), sources_(sources), at_(after_splices(0)) {}

  Lexed run(size_t max_tokens) {
    Token token{.starts_line = true};
    for (skip_space(token); !done() && lexed_.tokens.size() <= max_tokens; skip_space(token)) {
      const size_t begin = at_;
      token.kind = scan();
      token.text = unspliced(begin, end_);
      token.location = {file_, static_cast<uint32_t>(begin)};
      token.origin = {static_cast<uint32_t>(begin), static_cast<uint32_t>(end_)};
      lexed_.tokens.push_back(token);
      token = {};
    }
    return std::move(lexed_);
  }

 private:
  bool done() const { return at_ >= text_.size(); }
  char byte(size_t at) const { return at < text_.size() ? text_[at] : '\0'; }

  // A backslash at the end of a line joins it to the next, even within a token.
  size_t after_splices(size_t at) const {
    while (byte(at) == '\\') {
      size_t end = at + 1;
      while (is_blank(byte(end))) ++end;
      if (!is_newline(byte(end))) break;
      at = end + (byte(end) == '\r' && byte(end + 1) == '\n' ? 2 : 1);
    }
    return at;
  }

  char peek(size_t ahead = 0) const {
    size_t at = at_;
    while (ahead-- > 0) at = after_splices(at + 1);
    return byte(at);
  }

  void jump(size_t to) {
    end_ = std::min(to, text_.size());
    at_ = after_splices(end_);
  }

  bool at_word_part() const {
    return is_word_part(peek()) && pasted_blank_length(text_.substr(at_)) == 0;
  }

  void advance() { jump(at_ + 1); }

  void advance_in_word() { jump(at_ + character_length(text_.substr(at_))); }

  bool accept(std::string_view spelling) {
    for (size_t i = 0; i < spelling.size(); ++i) {
      if (peek(i) != spelling[i]) return false;
    }
    for (size_t i = 0; i < spelling.size(); ++i) advance();
    return true;
  }

  std::string_view unspliced(size_t begin, size_t end) {
    const std::string_view raw = text_.substr(begin, end - begin);
    if (raw.find('\\') == std::string_view::npos) return raw;
    std::string joined;
    for (size_t at = begin; at < end; at = after_splices(at + 1)) joined += text_[at];
    return sources_.keep(std::move(joined));
  }

  void skip_space(Token& next) {
    for (; !done(); next.follows_space = true) {
      const Location start{file_, static_cast<uint32_t>(at_)};
      if (is_newline(peek()) || is_blank(peek())) {
        next.starts_line |= is_newline(peek());
        advance();
      } else if (const size_t length = pasted_blank_length(text_.substr(at_)); length > 0) {
        jump(at_ + length);
      } else if (accept("//")) {
        while (!done() && !is_newline(peek())) advance();
      } else if (accept("/*")) {
        if (!skip_comment()) lexed_.open_comment = start;
      } else {
        return;
      }
    }
  }

  bool skip_comment() {
    for (; !done(); advance()) {
      if (accept("*/")) return true;
    }
    return false;
  }

  TokenKind scan() {
    const char first = peek();
    if (is_digit(first) || (first == '.' && is_digit(peek(1)))) return scan_number();
    if (is_word_part(first)) return scan_word();
    if (first == '"' || first == '\'') return scan_quotation();
    for (const std::string_view punctuator : kLongPunctuators) {
      if (punctuator.front() == first && accept(punctuator)) return TokenKind::Punctuator;
    }
    advance();
    return kPunctuators.find(first) == std::string_view::npos ? TokenKind::Stray
                                                              : TokenKind::Punctuator;
  }

  TokenKind scan_number() {
    for (char last = 0;; advance_in_word()) {
      const char c = peek();
      const bool in_exponent = last == 'e' || last == 'E' || last == 'p' || last == 'P';
      const bool continues = at_word_part() || c == '.' ||
                             ((c == '+' || c == '-') && in_exponent) ||
                             (c == '\'' && is_word_part(peek(1)));
      if (!continues) return TokenKind::Number;
      last = c;
    }
  }

  TokenKind scan_word() {
    const size_t begin = at_;
    while (at_word_part()) advance_in_word();
    const std::string_view word = text_.substr(begin, end_ - begin);
    const bool is_raw = word.ends_with('R') && is_encoding_prefix(word.substr(0, word.size() - 1));
    if (is_raw && peek() == '"' && skip_raw_string()) return TokenKind::String;
    if ((peek() == '"' || peek() == '\'') && is_encoding_prefix(word)) return scan_quotation();
    return TokenKind::Word;
  }

  bool skip_raw_string() {
    const size_t length = text_.substr(at_ + 1, kMaxRawDelimiter + 1).find('(');
    if (length == std::string_view::npos) return false;
    const std::string closing = ')' + std::string(text_.substr(at_ + 1, length)) + '"';
    const size_t found = text_.find(closing, at_ + length + 2);
    jump(found == std::string_view::npos ? text_.size() : found + closing.size());
    return true;
  }

  TokenKind scan_quotation() {
    const char quote = peek();
    advance();
    while (!done() && !is_newline(peek())) {
      const char c = peek();
      advance();
      if (c == quote) return quote == '"' ? TokenKind::String : TokenKind::Character;
      if (c == '\\') advance();
    }
    return TokenKind::Stray;
  }

  std::string_view text_;
  uint32_t file_;
  Sources& sources_;
  size_t at_;       // the next character
  size_t end_ = 0;  // just after the last one; splices lie between the two
  Lexed lexed_;
};

}  // namespace

Lexed lex(std::string_view text, uint32_t file, Sources& sources, size_t max_tokens) {
  return Lexer(text, file, sources).run(max_tokens);
}

}  // namespace freshet::lang
