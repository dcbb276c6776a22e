#include "lang/stream_finder.h"

#include <fmt/core.h>

#include "lang/outline.h"

namespace freshet::lang {
namespace {

// How far to look for the end of one declarator. Looking no further keeps the search linear.
constexpr size_t kMaxDeclaratorTokens = 512;
constexpr size_t kMaxRank = 4;

// Words that may come before a template's name without being a type.
bool is_never_type(const Token& token) {
  return token.is_any({"and",       "bitand",   "bitor",    "case",      "class",  "co_await",
                       "co_return", "co_yield", "compl",    "concept",   "delete", "do",
                       "else",      "friend",   "goto",     "new",       "not",    "not_eq",
                       "operator",  "or",       "private",  "protected", "public", "requires",
                       "return",    "sizeof",   "template", "this",      "throw",  "typedef",
                       "typename",  "union",    "using",    "virtual",   "xor"});
}

class DeclarationReader {
 public:
  DeclarationReader(TokenSpan tokens, size_t start, bool is_parameter)
      : tokens_(tokens), at_(start) {
    declaration_.range.begin = tokens[start].origin.begin;
    declaration_.is_parameter = is_parameter;
  }

  std::optional<StreamDeclaration> read() {
    if (!read_specifiers()) return std::nullopt;
    std::vector<HostDeclarator>& declarators = declaration_.declarators;
    while (true) {
      const size_t start = at_;
      std::optional<HostDeclarator> declarator = read_stream();
      if (!declarator) {
        at_ = start;
        if (declaration_.is_parameter || !skip_plain()) return std::nullopt;
        declarator.emplace();
      }
      declarator->range = {tokens_[start].origin.begin, tokens_[at_ - 1].origin.end};
      declarators.push_back(std::move(*declarator));
      if (declaration_.is_parameter || !peek().is(",")) break;
      ++at_;
    }
    if (std::ranges::none_of(declarators, &HostDeclarator::is_stream)) return std::nullopt;
    declaration_.range.end = declarators.back().range.end;
    return std::move(declaration_);
  }

  size_t end() const { return at_; }

 private:
  const Token& peek(size_t ahead = 0) const { return token_at(tokens_, at_ + ahead); }

  bool accept(std::string_view spelling) {
    if (!peek().is(spelling)) return false;
    ++at_;
    return true;
  }

  void read_qualifiers() {
    for (; is_qualifier(peek()); ++at_) {
      if (!declaration_.qualifiers.empty()) declaration_.qualifiers += ' ';
      declaration_.qualifiers += peek().text;
    }
  }

  bool read_specifiers() {
    read_qualifiers();
    declaration_.is_iterator = peek().is("iter") && is_builtin_type_word(peek(1));
    if (declaration_.is_iterator) ++at_;
    const size_t first = at_;
    if (!peek().is_word() || is_never_type(peek())) return false;
    if (is_builtin_type_word(peek())) {
      const bool is_sign = tokens_[at_++].is_any({"signed", "unsigned"});
      if (is_sign && is_builtin_type_word(peek()) && peek(1).is_word()) ++at_;
      while (peek().is_any({"char", "short", "int", "long"})) ++at_;
    } else {
      at_ += peek().is_any({"struct", "enum"}) && peek(1).is_word() ? 2 : 1;
      while (peek().is("::") && peek(1).is_word()) at_ += 2;
    }
    declaration_.element = spell(tokens_.subspan(first, at_ - first));
    is_builtin_ = is_builtin_type_word(tokens_[first]);
    read_qualifiers();
    return true;
  }

  std::optional<HostDeclarator> read_stream() {
    HostDeclarator declarator{.is_stream = true};
    const bool is_bracketed = accept("(");
    while (accept("*")) ++declarator.pointer_depth;
    if (peek().is_word() && !is_never_type(peek())) declarator.name = tokens_[at_++].text;
    if (is_bracketed && (declarator.pointer_depth == 0 || !accept(")"))) return std::nullopt;
    if (!accept("<") || !read_extents(declarator)) return std::nullopt;
    if (declaration_.is_iterator) read_bounds(declarator);
    if (!ends_declarator(peek())) return std::nullopt;
    // `x * pi<float>` is an expression, and `less<>` is a template.
    if (declarator.pointer_depth > 0 && !is_bracketed && !is_builtin_ &&
        !declarator.extents.empty())
      return std::nullopt;
    if (declarator.name.empty() && !(declaration_.is_parameter && is_builtin_)) return std::nullopt;
    return declarator;
  }

  bool ends_declarator(const Token& token) const {
    return token.is(",") ||
           (declaration_.is_parameter ? token.is(")") : token.is(";") || token.is_end());
  }

  TokenSpan within_reach() const {
    return tokens_.first(std::min(tokens_.size(), at_ + kMaxDeclaratorTokens));
  }

  bool read_extents(HostDeclarator& declarator) {
    const TokenSpan near = within_reach();
    for (size_t first = at_; at_ < near.size(); at_ = skip_brackets(near, at_)) {
      if (peek().is_any({";", "{", "}", ")", "]", "<"})) return false;
      const bool closes = peek().is(">") || (peek().is(">=") && peek(1).is("iter"));
      if (!closes && !peek().is(",")) continue;
      if (at_ > first) {
        declarator.extents.push_back({tokens_[first].origin.begin, tokens_[at_ - 1].origin.end});
      } else if (!declarator.extents.empty() || peek().is(",")) {
        return false;
      }
      first = at_ + 1;
      if (!closes) continue;
      ++at_;
      return true;
    }
    return false;
  }

  // `= iter(a, b)`, whose `=` may have been read as part of `>=`.
  void read_bounds(HostDeclarator& declarator) {
    accept("=");
    if (!accept("iter") || !peek().is("(")) return;
    const uint32_t begin = peek().origin.end;
    at_ = skip_brackets(within_reach(), at_);
    declarator.bounds = {begin, tokens_[at_ - 1].origin.begin};
  }

  // A declarator of C, perhaps with an initialiser.
  bool skip_plain() {
    const TokenSpan near = within_reach();
    while (accept("*")) {
    }
    if (!peek().is_word() || !peek(1).is_any({",", ";", "=", "["})) return false;
    // After a `<`, a comma may separate a template's arguments.
    for (bool is_unsure = false; at_ < near.size() && peek().nesting() >= 0;
         at_ = skip_brackets(near, at_)) {
      if (ends_declarator(peek())) return !is_unsure || peek().is(";");
      is_unsure |= peek().is("<");
    }
    return false;
  }

  TokenSpan tokens_;
  size_t at_;
  StreamDeclaration declaration_;
  bool is_builtin_ = false;
};

void check(const StreamDeclaration& declaration, uint32_t file, Reporter& reporter) {
  for (const HostDeclarator& declarator : declaration.declarators) {
    if (declaration.is_iterator && !declaration.is_parameter &&
        (declarator.extents.empty() || declarator.bounds.begin == declarator.bounds.end)) {
      reporter.report("bad-initialiser", {file, declarator.range.begin},
                      "an iterator needs a shape, a start and an end",
                      "write, for example: iter float ramp<100> = iter(0.0f, 1.0f);");
    }
    if (declarator.extents.size() <= kMaxRank) continue;
    reporter.report("bad-type", {file, declarator.range.begin},
                    fmt::format("'{}' has {} axes, and a stream has at most {}", declarator.name,
                                declarator.extents.size(), kMaxRank),
                    "merge two axes into one");
  }
}

}  // namespace

std::vector<StreamDeclaration> find_streams(TokenSpan tokens, Reporter& reporter) {
  std::vector<StreamDeclaration> streams;
  for (size_t at = 0; at < tokens.size(); ++at) {
    if (!tokens[at].is_word()) continue;
    const Token& before = at == 0 ? kEndToken : tokens[at - 1];
    const bool is_parameter = before.is_any({"(", ","});
    if (!is_parameter && at > 0 && !before.is_any({";", "{", "}", ":", ")", "else"})) continue;
    DeclarationReader reader(tokens, at, is_parameter);
    if (std::optional<StreamDeclaration> declaration = reader.read()) {
      check(*declaration, tokens[at].location.file, reporter);
      streams.push_back(std::move(*declaration));
      at = reader.end() - 1;
    }
  }
  return streams;
}

}  // namespace freshet::lang
