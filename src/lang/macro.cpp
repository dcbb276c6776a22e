#include "lang/macro.h"

#include <fmt/core.h>

#include <utility>

#include "lang/lexer.h"

namespace freshet::lang {
namespace {

constexpr size_t kMaxWork = 4'000'000;  // tokens copied and bytes made
constexpr uint32_t kMaxDepth = 256;     // of uses within arguments

// A long name or string counts as several tokens.
size_t work_for(TokenSpan tokens) {
  constexpr size_t kBytesOfToken = 32;
  size_t work = 0;
  for (const Token& token : tokens) work += 1 + token.text.size() / kBytesOfToken;
  return work;
}

}  // namespace

struct Macros::Use {
  std::shared_ptr<Macro> macro;
  Token name;  // its origin reaches to the closing parenthesis
  std::vector<Tokens> arguments;
  std::vector<std::optional<Tokens>> expanded;

  std::optional<size_t> param(const Token& token) const {
    const auto found = macro->params.find(token.text);
    return found == macro->params.end() ? std::nullopt : std::optional(found->second);
  }
};

// The source, behind the expansions that are waiting to be rescanned.
class Macros::Input {
 public:
  explicit Input(const Source& source) : source_(source) {}

  Token next() {
    while (!pending_.empty()) {
      Pending& top = pending_.back();
      if (top.at < top.tokens.size()) return top.tokens[top.at++];
      if (top.macro) top.macro->is_expanding = false;
      pending_.pop_back();
    }
    return source_();
  }

  void push(Tokens tokens, std::shared_ptr<Macro> macro = nullptr) {
    if (macro) macro->is_expanding = true;
    pending_.push_back({std::move(tokens), std::move(macro)});
  }

 private:
  struct Pending {
    Tokens tokens;
    std::shared_ptr<Macro> macro;
    size_t at = 0;
  };

  const Source& source_;
  std::vector<Pending> pending_;
};

void Macros::define(TokenSpan line) {
  auto macro = std::make_shared<Macro>();
  size_t at = 1;
  macro->takes_arguments = token_at(line, at).is("(") && !line[at].follows_space;
  if (macro->takes_arguments && !read_params(line, at, *macro)) {
    reporter_.report("bad-directive", line[std::min(at, line.size() - 1)].location,
                     fmt::format("the parameters of macro '{}' are malformed", line[0].text),
                     "list distinct names between commas, as in #define MIX(a, b)");
    return;
  }
  macro->body.assign(line.begin() + static_cast<ptrdiff_t>(at), line.end());
  if (at < line.size() && (line[at].is("##") || line.back().is("##"))) {
    reporter_.report("bad-paste", line[0].location, "'##' needs a token on each side");
    return;
  }
  macros_[line[0].text] = std::move(macro);
}

bool Macros::read_params(TokenSpan line, size_t& at, Macro& macro) {
  if (token_at(line, at + 1).is(")")) ++at;
  while (!token_at(line, at).is(")")) {
    if (macro.is_variadic || !token_at(line, at).is(macro.params.empty() ? "(" : ",")) return false;
    const bool is_named = token_at(line, ++at).is_word();
    const std::string_view name = is_named ? line[at++].text : "__VA_ARGS__";
    macro.is_variadic = token_at(line, at).is("...");
    if (macro.is_variadic) ++at;
    if (!is_named && !macro.is_variadic) return false;
    if (!macro.params.emplace(name, macro.params.size()).second) return false;
  }
  ++at;
  return true;
}

Tokens Macros::expand(TokenSpan tokens) {
  size_t at = 0;
  return expand([&] { return token_at(tokens, at++); });
}

Tokens Macros::expand(const Source& source) {
  Input input(source);
  Tokens output;
  for (Token token = input.next(); !token.is_end(); token = input.next()) {
    const auto found = token.is_word() ? macros_.find(token.text) : macros_.end();
    if (found == macros_.end()) {
      output.push_back(expand_builtin(token));
      continue;
    }
    Use use{found->second, token};
    token.never_expands |= use.macro->is_expanding;
    if (token.never_expands || (use.macro->takes_arguments && !read_arguments(input, use))) {
      output.push_back(token);
      continue;
    }
    if (listener_) listener_(token);
    Tokens result;
    substitute(use, use.macro->body, result);
    for (Token& made : result) made.origin = use.name.origin;
    if (!result.empty()) result.front().follows_space = token.follows_space;
    input.push(std::move(result), use.macro);
  }
  return output;
}

Token Macros::expand_builtin(Token token) {
  if (token.is("__LINE__")) {
    token.kind = TokenKind::Number;
    token.text = sources_.keep(std::to_string(sources_.position(token.location).line));
  } else if (token.is("__FILE__")) {
    token.kind = TokenKind::String;
    token.text = sources_.keep(quote(sources_.position(token.location).path));
    spend(work_for({&token, 1}), token.location);
  }
  return token;
}

bool Macros::read_arguments(Input& input, Use& use) {
  Token token = input.next();
  if (!token.is("(")) {
    input.push({token});
    return false;
  }
  const size_t wanted = use.macro->params.size();
  use.arguments.emplace_back();
  for (int depth = 0; token = input.next(), depth > 0 || !token.is(")");) {
    if (token.is_end()) {
      reporter_.report("macro-arguments", use.name.location,
                       fmt::format("the arguments of macro '{}' never end", use.name.text),
                       "add the missing ')'");
      return false;
    }
    spend(work_for({&token, 1}), use.name.location);
    depth += static_cast<int>(token.is("(")) - static_cast<int>(token.is(")"));
    const bool takes_rest = use.macro->is_variadic && use.arguments.size() == wanted;
    if (token.is(",") && depth == 0 && !takes_rest) {
      use.arguments.emplace_back();
      continue;
    }
    const auto named = macros_.find(token.text);
    token.never_expands |= named != macros_.end() && named->second->is_expanding;
    use.arguments.back().push_back(token);
  }
  use.name.origin.end = std::max(use.name.origin.end, token.origin.end);

  if (wanted == 0 && use.arguments.size() == 1 && use.arguments[0].empty()) use.arguments.clear();
  if (use.macro->is_variadic && use.arguments.size() + 1 == wanted) use.arguments.emplace_back();
  if (use.arguments.size() != wanted) {
    reporter_.report("macro-arguments", use.name.location,
                     fmt::format("macro '{}' takes {}, not {}", use.name.text,
                                 counted(wanted, "argument"), use.arguments.size()));
    return false;
  }
  use.expanded.resize(wanted);
  return true;
}

void Macros::substitute(Use& use, TokenSpan body, Tokens& result) {
  bool left_is_empty = true;  // whether the left side of a following ## has no tokens
  for (size_t at = 0; at < body.size();) {
    const bool pastes = body[at].is("##") && at + 1 < body.size();
    if (pastes) ++at;
    // GNU's `, ## __VA_ARGS__` drops the comma if there are no arguments.
    const bool guards_comma = pastes && !left_is_empty && result.back().is(",") &&
                              use.macro->is_variadic &&
                              use.param(body[at]) == use.arguments.size() - 1;
    const bool follows_space = body[at].follows_space;
    Tokens tokens = operand(use, body, at, pastes || token_at(body, at + 1).is("##"));
    spend(work_for(tokens) + 1, use.name.location);
    if (tokens.empty()) {
      if (guards_comma) result.pop_back();
      left_is_empty |= !pastes || guards_comma;
      continue;
    }
    tokens.front().follows_space = follows_space;
    const bool joins = pastes && !left_is_empty && !guards_comma;
    if (joins) paste(result.back(), tokens.front());
    result.insert(result.end(), tokens.begin() + (joins ? 1 : 0), tokens.end());
    left_is_empty = false;
  }
}

// What the element of the body at `at` stands for. Moves past it.
Tokens Macros::operand(Use& use, TokenSpan body, size_t& at, bool is_pasted) {
  Token token = body[at++];
  if (const auto param = use.param(token_at(body, at)); param && token.is("#")) {
    ++at;
    return {stringise(use, use.arguments[*param])};
  }
  const auto param = use.param(token);
  const bool is_optional =
      token.is("__VA_OPT__") && use.macro->is_variadic && token_at(body, at).is("(");
  if (!param && !is_optional) {
    token.location = use.name.location;
    return {token};
  }
  if (param && is_pasted) return use.arguments[*param];

  if (++depth_ > kMaxDepth) {
    reporter_.abandon("expansion-limit", use.name.location,
                      fmt::format("macros are nested more than {} deep", kMaxDepth));
  }
  Tokens tokens;
  if (param) {
    std::optional<Tokens>& expanded = use.expanded[*param];
    if (!expanded) expanded = expand(use.arguments[*param]);
    tokens = *expanded;
  } else {
    const size_t open = std::exchange(at, skip_brackets(body, at));
    if (!use.arguments.back().empty() && at > open + 1) {
      substitute(use, body.subspan(open + 1, at - open - 2), tokens);
    }
  }
  --depth_;
  return tokens;
}

Token Macros::stringise(const Use& use, TokenSpan argument) {
  std::string text = quote(spell(argument));
  spend(text.size(), use.name.location);
  return {.text = sources_.keep(std::move(text)),
          .location = use.name.location,
          .kind = TokenKind::String};
}

void Macros::paste(Token& left, const Token& right) {
  spend(left.text.size() + right.text.size(), left.location);
  const std::string_view text = sources_.keep(fmt::format("{}{}", left.text, right.text));
  const Tokens tokens = lex(text, left.location.file, sources_).tokens;
  if (tokens.size() != 1) {
    reporter_.report(
        "bad-paste", left.location,
        fmt::format("pasting '{}' and '{}' does not make one token", left.text, right.text),
        "remove the '##'");
    return;
  }
  left.text = text;
  left.kind = tokens.front().kind;
  left.never_expands = false;
}

void Macros::spend(size_t work, Location location) {
  work_ += work;
  if (work_ > kMaxWork) {
    reporter_.abandon("expansion-limit", location, "macros expand to too much text",
                      "use a loop or a sub-kernel in place of the repetition");
  }
}

}  // namespace freshet::lang
