// The parser's cursor and scopes.
#include "lang/parser.h"

#include <fmt/core.h>

#include <functional>
#include <ranges>

#include "lang/foreign_names.h"
#include "lang/hints.h"

namespace freshet::lang {
namespace {

constexpr uint32_t kMaxNesting = 1024;

}  // namespace

bool is_keyword(const Token& token) {
  return token.is_any({"break",  "case",   "char",     "const",   "continue", "default", "do",
                       "double", "else",   "enum",     "float",   "for",      "goto",    "if",
                       "int",    "long",   "register", "return",  "short",    "signed",  "sizeof",
                       "static", "struct", "switch",   "typedef", "unsigned", "void",    "while"});
}

Parser::Nested::Nested(Parser& parser, bool opens_scope)
    : parser_(parser), opens_scope_(opens_scope) {
  if (++parser.file_scope_.nesting_ > kMaxNesting) {
    parser.reporter_.abandon("nesting-limit", parser.here(), "the code is nested too deeply here",
                             "move the inner part into a variable or a sub-kernel");
  }
  if (opens_scope) parser.scopes_.emplace_back();
}

Parser::Nested::~Nested() {
  --parser_.file_scope_.nesting_;
  if (opens_scope_) parser_.scopes_.pop_back();
}

Parser::Parser(const Item& item, FileScope& file_scope, Function* function)
    : item_(item),
      file_scope_(file_scope),
      module_(file_scope.module_),
      reporter_(file_scope.reporter_),
      function_(function),
      check_(module_, reporter_, function, std::bind_front(&Parser::call_operator, this)) {}

const Token& Parser::take() {
  const Token& token = peek();
  if (!token.is_end()) ++at_;
  return token;
}

Location Parser::here() const { return (peek().is_end() ? item_.tokens.back() : peek()).location; }

bool Parser::accept(std::string_view spelling) {
  if (!peek().is(spelling)) return false;
  ++at_;
  return true;
}

void Parser::expect(std::string_view spelling) {
  if (accept(spelling)) return;
  if (spelling != ";" || !(peek().starts_line || peek().is("}")))
    expected(fmt::format("'{}'", spelling));
  // The semicolon was surely forgotten: point to where it belongs, and carry on.
  const Token& last = item_.tokens[at_ - 1];
  reporter_.report("syntax", {last.location.file, last.origin.end}, "expected ';'");
}

const Token& Parser::expect_name(std::string_view what) {
  if (peek().is_any({"*", "&", "&&"})) reject_pointer();
  if (!peek().is_word() || is_keyword(peek())) expected(what);
  return take();
}

void Parser::expected(std::string_view what) {
  if (peek().is_end()) reject("syntax", fmt::format("expected {} after this", what));
  if (peek().kind == TokenKind::Stray &&
      peek().text.find_first_of("'\"") != std::string_view::npos) {
    reject("bad-literal", "this quotation never ends");
  }
  reject("syntax", fmt::format("expected {}, not '{}'", what, peek().text));
}

void Parser::reject(Problem problem, std::string message, std::string cure) {
  reporter_.report(problem, here(), std::move(message), std::move(cure));
  throw SyntaxError();
}

void Parser::reject_pointer() {
  reject("pointer", "kernels have no pointers or references",
         "read memory through a gather, 'float a[]', and return results through 'out' parameters");
}

void Parser::declare(const Token& name, Symbol symbol) {
  const bool is_new = scope().names.insert_or_assign(name.text, symbol).second;
  if (!is_new && !scopes_.empty()) {
    reporter_.report("redefinition", name.location,
                     fmt::format("'{}' is already declared in this scope", name.text),
                     "rename one of the two");
  }
}

const Symbol* Parser::find_local(std::string_view name) const {
  for (const Scope& outer : std::views::reverse(scopes_)) {
    if (const auto found = outer.names.find(name); found != outer.names.end())
      return &found->second;
  }
  return nullptr;
}

const Type* Parser::find_type(const Token& name) {
  if (!name.is_word()) return nullptr;
  const Symbol* symbol = find_local(name.text);
  if (symbol == nullptr) {
    if (const Type* builtin = find_builtin_type(name.text)) return builtin;
    const std::optional<Meaning> meaning = file_scope_.meaning_of(name.text);
    if (!meaning) {
      if (const Type* tagged = find_tag(name.text)) return tagged;
      const Type* packed = find_packed_type(name.text);
      return packed != nullptr && !file_scope_.kernels().has_own(name.text) ? packed : nullptr;
    }
    if (meaning == Meaning::Type) symbol = file_scope_.find(name.text);
  }
  if (symbol != nullptr && symbol->pointer_depth > 0) reject_pointer();
  return symbol == nullptr ? nullptr : symbol->type;
}

const Type* Parser::find_tag(std::string_view tag) {
  for (const Scope& outer : std::views::reverse(scopes_)) {
    if (const auto found = outer.tags.find(tag); found != outer.tags.end()) return found->second;
  }
  return file_scope_.find_tag(tag);
}

std::string Parser::suggest_name(std::string_view name, Use use) const {
  if (std::string cure = cure_for_foreign_name(name); !cure.empty()) return cure;
  if (std::string cure = suggest_include(name); !cure.empty()) return cure;
  using Names = std::vector<std::string_view>;
  Names names;
  const auto add = [&](const Names& more) { names.insert(names.end(), more.begin(), more.end()); };
  if (use == Use::Call) {
    names = intrinsic_names();
    add(file_scope_.kernels().names(true));
    if (std::string cure = suggest_function(name, names); !cure.empty()) return cure;
    names = file_scope_.kernels().names(false);
  }
  for (const Scope& outer : scopes_) {
    for (const auto& [local, symbol] : outer.names) {
      if ((symbol.variable != nullptr) == (use == Use::Value)) names.push_back(local);
    }
  }
  std::ranges::sort(names);
  if (use == Use::Value) {
    add(file_scope_.names(Meaning::Constant));
    add({"true", "false", "return", "break", "continue"});
    return suggest(name, names);
  }
  if (use == Use::Call) {
    if (std::string cure = suggest(name, names); !cure.empty()) return cure;
    names = {"while", "switch", "return", "sizeof"};
  } else {
    add({"return", "unsigned", "const", "auto", "out", "reduce"});
  }
  add(file_scope_.names(Meaning::Type));
  add(builtin_type_names());
  return use == Use::Call ? suggest_function(name, names) : suggest(name, names);
}

}  // namespace freshet::lang
