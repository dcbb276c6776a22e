#include "tools/generate/host_tokens.h"

#include "lang/lexer.h"

namespace freshet::tools {

using lang::Token;
using lang::TokenSpan;

HostTokens::HostTokens(const lang::HostFile& file)
    : all_(lang::lex(file.text, 0, sources_).tokens) {
  auto kernel = file.kernels.begin();
  for (auto token = all_.begin(); token != all_.end();) {
    if (token->starts_line && token->is("#")) {
      const auto end = std::ranges::find(token + 1, all_.end(), true, &Token::starts_line);
      directives_.emplace_back(token, end);
      token = end;
      continue;
    }
    while (kernel != file.kernels.end() && kernel->end <= token->origin.begin) ++kernel;
    if (kernel == file.kernels.end() || token->origin.begin < kernel->begin)
      code_.push_back(*token);
    ++token;
  }
}

std::vector<TokenSpan> HostTokens::function_heads() const {
  std::vector<TokenSpan> heads;
  size_t start = 0;
  bool may_be_head = true;
  for (size_t at = 0; at < code_.size(); at = lang::skip_brackets(code_, at)) {
    const Token& token = code_[at];
    if (token.is("(") && may_be_head && at >= start + 2 && code_[at - 1].is_word() &&
        (code_[at - 2].is_word() || code_[at - 2].is_any({"*", "&", ">"}))) {
      heads.push_back(code().subspan(start, at - start));
    }
    if (token.is_any({"(", "="})) may_be_head = false;
    if (token.is_any({";", "{"})) {
      start = lang::skip_brackets(code_, at);
      may_be_head = true;
    }
  }
  return heads;
}

}  // namespace freshet::tools
