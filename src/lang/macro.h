// Macros and their expansion, by C's rules.
#pragma once

#include <functional>
#include <memory>
#include <unordered_map>

#include "lang/report.h"
#include "lang/token.h"

namespace freshet::lang {

class Macros {
 public:
  // Yields the next token, and End for ever after the last.
  using Source = std::function<Token()>;

  // Is told of each use of a macro.
  using Listener = std::function<void(const Token& name)>;

  Macros(Sources& sources, Reporter& reporter, Listener listener = {})
      : sources_(sources), reporter_(reporter), listener_(std::move(listener)) {}

  // `line` is what follows #define, and starts with a name.
  void define(TokenSpan line);
  void undefine(std::string_view name) { macros_.erase(name); }
  bool is_defined(std::string_view name) const { return macros_.contains(name); }

  // The source may define macros as it goes.
  Tokens expand(const Source& source);
  Tokens expand(TokenSpan tokens);

 private:
  struct Macro {
    bool takes_arguments = false;
    bool is_variadic = false;
    std::unordered_map<std::string_view, size_t> params;
    Tokens body;
    bool is_expanding = false;
  };
  struct Use;
  class Input;

  bool read_params(TokenSpan line, size_t& at, Macro& macro);
  Token expand_builtin(Token token);
  bool read_arguments(Input& input, Use& use);
  void substitute(Use& use, TokenSpan body, Tokens& result);
  Tokens operand(Use& use, TokenSpan body, size_t& at, bool is_pasted);
  Token stringise(const Use& use, TokenSpan argument);
  void paste(Token& left, const Token& right);
  void spend(size_t work, Location location);

  Sources& sources_;
  Reporter& reporter_;
  Listener listener_;
  // Shared, since a directive among a macro's arguments may undefine it.
  std::unordered_map<std::string_view, std::shared_ptr<Macro>> macros_;
  size_t work_ = 0;
  uint32_t depth_ = 0;
};

}  // namespace freshet::lang
