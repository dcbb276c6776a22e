// A file's host code as tokens, for the few old habits that need more than its stream declarations.
#pragma once

#include <vector>

#include "lang/token.h"

namespace freshet::tools {

// Macros are not expanded, and every branch of every #if is there. The file must outlive this.
class HostTokens {
 public:
  explicit HostTokens(const lang::HostFile& file);
  HostTokens(const HostTokens&) = delete;

  // All but kernels and directives.
  lang::TokenSpan code() const { return code_; }
  const std::vector<lang::TokenSpan>& directives() const { return directives_; }

  // For each function declared at file scope, its tokens up to and including its name.
  std::vector<lang::TokenSpan> function_heads() const;

 private:
  lang::Sources sources_;
  lang::Tokens all_;
  lang::Tokens code_;
  std::vector<lang::TokenSpan> directives_;
};

}  // namespace freshet::tools
