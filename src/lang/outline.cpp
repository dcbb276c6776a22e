#include "lang/outline.h"

#include <array>

#include "lang/type.h"

namespace freshet::lang {
namespace {

// More than the start of any kernel has. Looking no further keeps the search linear.
constexpr size_t kMaxHeadTokens = 32;

bool is_marker(const Token& token) { return token.is_any({"kernel", "reduce"}); }

bool is_usable(Meaning meaning) { return meaning == Meaning::Type || meaning == Meaning::Constant; }

size_t skip_attribute(TokenSpan tokens, size_t at) {
  if (!token_at(tokens, at).is("Attribute") || !token_at(tokens, at + 1).is("[")) return at;
  return skip_brackets(tokens.first(std::min(tokens.size(), at + 4 * kMaxHeadTokens)), at + 1);
}

size_t skip_template_head(TokenSpan tokens, size_t at) {
  if (!token_at(tokens, at).is("template") || !token_at(tokens, at + 1).is("<")) return at;
  for (size_t end = at + 2; end < at + 2 * kMaxHeadTokens; ++end) {
    if (token_at(tokens, end).is(">")) return end + 1;
  }
  return at;
}

bool has_stream_parameter(TokenSpan tokens, size_t open) {
  for (size_t at = open; at < open + kMaxHeadTokens && !token_at(tokens, at).is(")"); ++at) {
    if (token_at(tokens, at).is("<") && token_at(tokens, at + 1).is(">")) return true;
  }
  return false;
}

// Whether the sign of an operator is at `at`.
bool is_operator_sign(TokenSpan tokens, size_t at) {
  const Token& sign = token_at(tokens, at);
  return tokens[at - 1].is("operator") && sign.kind == TokenKind::Punctuator &&
         (!sign.is("(") || token_at(tokens, at + 2).is("("));
}

// The parser refuses any other sign.
std::string_view name_of_operator(const Token& sign) {
  constexpr std::string_view kWord = "operator";
  constexpr auto kNames = std::to_array<std::string_view>(
      {"operator+", "operator-", "operator*", "operator/", "operator%", "operator&", "operator|",
       "operator^", "operator~", "operator!", "operator<<", "operator>>",
       "operator==", "operator!=", "operator<", "operator<=", "operator>", "operator>="});
  for (const std::string_view name : kNames) {
    if (sign.is(name.substr(kWord.size()))) return name;
  }
  return kWord;
}

// Where the words that start a kernel end, or 0 if these start none. Host code is free to use
// `kernel` and `reduce` as names, as in `float reduce(...)` and `kernel k(3);`.
size_t kernel_head_end(TokenSpan tokens, size_t at) {
  at = skip_attribute(tokens, skip_template_head(tokens, at));
  size_t words = 0;
  bool is_marked = false;
  bool is_certain = false;
  for (const size_t limit = at + kMaxHeadTokens; at < limit && token_at(tokens, at).is_word();
       ++at) {
    if (tokens[at].is_any({"class", "template", "typedef", "using", "return", "new"})) return 0;
    if (!is_qualifier(tokens[at])) ++words;
    if (!is_marker(tokens[at]) || !token_at(tokens, at + 1).is_word()) continue;
    is_marked = true;
    is_certain |= is_builtin_type_word(tokens[at + 1]);
  }
  if (!is_marked) return 0;
  if (words >= 3 && is_operator_sign(tokens, at)) return at;
  const bool opens = token_at(tokens, at).is("(");
  return is_certain || (opens && (words >= 3 || has_stream_parameter(tokens, at))) ? at : 0;
}

class Outliner {
 public:
  explicit Outliner(TokenSpan tokens) : tokens_(tokens) {}

  Outline run() {
    while (at_ < tokens_.size()) {
      if (skip_scope_mark()) continue;
      const std::optional<Item> kernel = kernel_at(tokens_, at_);
      const Item& item = outline_.items.emplace_back(kernel ? *kernel : host_item());
      if (!item.is_kernel) declare_names(item.tokens);
      outline_.has_kernel_in_namespace |= item.is_kernel && in_namespace();
      at_ += item.tokens.size();
    }
    return std::move(outline_);
  }

 private:
  const Token& token(size_t at) const { return token_at(tokens_, at); }

  // Namespaces and `extern "C"` blocks hold items, as a file does.
  bool skip_scope_mark() {
    if (token(at_).is_any({";", "}"})) {
      if (token(at_++).is("}") && !scopes_.empty()) scopes_.pop_back();
      return true;
    }
    size_t at = at_ + (token(at_).is("inline") ? 1 : 0);
    bool is_named = false;
    if (token(at).is("extern") && token(at + 1).kind == TokenKind::String) {
      at += 2;
    } else if (token(at).is("namespace")) {
      for (++at; token(at).is_word() || token(at).is("::"); ++at) is_named = true;
    } else {
      return false;
    }
    if (!token(at).is("{")) return false;
    scopes_.push_back(is_named || in_namespace());
    at_ = at + 1;
    return true;
  }

  bool in_namespace() const { return !scopes_.empty() && scopes_.back(); }

  Item host_item() const {
    bool is_function = false;
    bool is_initialised = false;
    size_t at = at_;
    while (at < tokens_.size() && !token(at).is("}")) {
      const Token& first = token(at);
      const bool names_attribute = at > 0 && is_attribute(token(at - 1));
      is_initialised |=
          first.is("=") && !token(at_).is("template") && !token(at - 1).is("operator");
      is_function |= first.is("(") && !is_initialised && !names_attribute;
      at = first.nesting() > 0 ? skip_brackets(tokens_, at) : at + 1;
      if (first.is("{") && is_function && !is_initialised)
        return {tokens_.subspan(at_, at - at_), false, true};
      // A kernel may follow the use of an unknown macro, or a forgotten semicolon.
      if (first.is(";") || (!first.is_word() && kernel_head_end(tokens_, at) != 0)) break;
    }
    return {tokens_.subspan(at_, at - at_)};
  }

  void declare(std::unordered_map<std::string_view, Declared>& table, const Token& name,
               Meaning meaning) {
    const Declared declared{meaning, static_cast<uint32_t>(outline_.items.size() - 1),
                            in_namespace()};
    const auto [entry, is_new] = table.emplace(name.text, declared);
    if (is_new) return;
    const Declared earlier = entry->second;
    if (earlier.in_namespace || !declared.in_namespace) entry->second = declared;
    entry->second.has_namesake =
        earlier.has_namesake || (is_usable(earlier.meaning) && is_usable(meaning) &&
                                 (earlier.in_namespace || declared.in_namespace));
  }

  void declare_names(TokenSpan item) {
    if (item.front().is("template")) return;
    if (item.front().is("using")) {
      if (token_at(item, 2).is("=")) declare(outline_.names, item[1], Meaning::Type);
      return;
    }
    Meaning meaning = Meaning::Variable;
    bool wants_name = true;
    for (size_t at = 0; at < item.size(); at = skip_brackets(item, at)) {
      const Token& word = item[at];
      const Token& next = token_at(item, at + 1);
      if (word.is(",")) wants_name = true;
      if (!word.is_word() || !wants_name) continue;
      if (word.is("typedef")) {
        meaning = Meaning::Type;
      } else if (word.is_any({"const", "constexpr"})) {
        if (meaning != Meaning::Type && !item.front().is("extern")) meaning = Meaning::Constant;
      } else if (word.is_any({"struct", "class", "union", "enum"})) {
        at = declare_tag(item, at);
      } else if (next.is_any({"=", ",", ";", "[", "{", "("}) || is_stream_name(item, at)) {
        const bool is_function = next.is("(") && meaning != Meaning::Type;
        declare(outline_.names, word, is_function ? Meaning::HostFunction : meaning);
        if (is_function) return;
        wants_name = false;
      }
    }
  }

  static bool is_stream_name(TokenSpan item, size_t at) {
    return at > 0 && token_at(item, at + 1).is("<") &&
           (item[at - 1].is_word() || item[at - 1].is(",")) && !is_qualifier(item[at - 1]);
  }

  // Returns the index of the specifier's last token, or of its opening brace.
  size_t declare_tag(TokenSpan item, size_t keyword) {
    // Kernels can use neither a scoped enum nor an attribute, and are told so by name.
    const bool is_scoped = token_at(item, keyword + 1).is_any({"class", "struct"});
    size_t head = keyword + (is_scoped ? 1 : 0);
    if (is_attribute(token_at(item, head + 1))) head = skip_brackets(item, head + 2) - 1;
    const size_t tag = head + (token_at(item, head + 1).is_word() ? 1 : 0);
    size_t open = tag + 1;
    if (token_at(item, open).is(":")) {
      while (open < item.size() && !item[open].is("{")) ++open;
    }
    if (!token_at(item, open).is("{")) return open - 1;
    if (tag != head) declare(outline_.tags, item[tag], Meaning::Type);
    if (!item[keyword].is("enum") || is_scoped) return open;
    for (size_t at = open + 1; at < item.size() && !item[at].is("}");
         at = skip_brackets(item, at)) {
      if (item[at - 1].is_any({"{", ","})) declare(outline_.names, item[at], Meaning::Constant);
    }
    return open;
  }

  TokenSpan tokens_;
  size_t at_ = 0;
  std::vector<bool> scopes_;  // whether each is within a named namespace
  Outline outline_;
};

}  // namespace

bool is_qualifier(const Token& token) {
  return token.is_any({"const", "constexpr", "static", "extern", "inline", "register", "volatile",
                       "thread_local", "mutable", "__inline", "__inline__"});
}

bool is_attribute(const Token& token) { return token.is_any({"__attribute__", "alignas"}); }

bool is_builtin_type_word(const Token& token) {
  return token.is_any({"signed", "unsigned"}) || find_builtin_type(token.text) != nullptr;
}

std::optional<Item> kernel_at(TokenSpan tokens, size_t at) {
  size_t end = kernel_head_end(tokens, at);
  if (end == 0) return std::nullopt;
  Item item{.is_kernel = true, .kernel_name = tokens[end - 1].text};
  item.is_operator = is_operator_sign(tokens, end);
  if (item.is_operator) item.kernel_name = name_of_operator(tokens[end]);
  for (int depth = 0, parentheses = 0; end < tokens.size();) {
    const Token& token = tokens[end++];
    depth += static_cast<int>(token.is("{")) - static_cast<int>(token.is("}"));
    parentheses += static_cast<int>(token.is("(")) - static_cast<int>(token.is(")"));
    item.has_body |= depth > 0;
    if (!token.is_any({";", "}"})) continue;
    if (depth <= 0 && (token.is("}") || parentheses <= 0)) break;
    // If a brace is missing, the next kernel is still found.
    if (depth > 0 && kernel_head_end(tokens, end) != 0) break;
  }
  item.tokens = tokens.subspan(at, end - at);
  return item;
}

Outline outline_of(TokenSpan tokens) { return Outliner(tokens).run(); }

}  // namespace freshet::lang
