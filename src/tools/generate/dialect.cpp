#include "tools/generate/dialect.h"

#include "tools/generate/api_names.h"
#include "tools/generate/host_tokens.h"
#include "tools/generate/spelling.h"

namespace freshet::tools {
namespace {

using lang::Token;
using lang::token_at;
using lang::TokenSpan;

bool is_only_in_brookgpu(TokenSpan tokens, size_t at) {
  const Token& token = tokens[at];
  if (token.is("brook") && token_at(tokens, at + 1).is("::")) {
    return token_at(tokens, at + 2)
        .is_any({"initialize", "finalize", "bind", "unbind", "runtimeTargets", "microseconds",
                 "int64", "iter", "StreamType", "StreamInterface", "getStreamType"});
  }
  return token.is_word() && (token.is_any({"brmalloc", "brcalloc", "brfree", "brruntimes",
                                           "BRTALIGNED", "sentinelStream"}) ||
                             token.text.starts_with("__BRT") || token.text.starts_with("__Brt") ||
                             (token.text.starts_with("__") && token.text.ends_with("_cpu_inner")));
}

bool includes_brookgpu(TokenSpan directive) {
  if (!token_at(directive, 1).is("include")) return false;
  const std::string line = lang::spell(directive);
  return line.find("brook/brook.hpp") != std::string::npos;
}

}  // namespace

Dialect infer_dialect(const lang::Translation& translation) {
  const auto is_object = [&](std::string_view name) {
    const auto kernel = std::ranges::find(translation.kernels, name, &lang::KernelSignature::name);
    return kernel != translation.kernels.end() && !is_function(kernel->name, Dialect::Freshet);
  };
  for (const lang::HostFile& file : translation.files) {
    const HostTokens host(file);
    bool is_brookgpu = std::ranges::any_of(host.directives(), includes_brookgpu);
    for (size_t at = 0; at < host.code().size(); at++) {
      is_brookgpu |= is_only_in_brookgpu(host.code(), at);
    }
    for (const TokenSpan head : host.function_heads()) is_brookgpu |= is_object(head.back().text);
    if (is_brookgpu) return Dialect::BrookGpu;
  }
  return Dialect::Freshet;
}

bool is_function(const std::string& kernel, Dialect dialect) {
  const std::string name = host_name(kernel);
  return dialect == Dialect::BrookGpu || is_library_name(name) || is_api_function(name) ||
         (dialect == Dialect::Freshet && is_old_algorithm(name));
}

}  // namespace freshet::tools
