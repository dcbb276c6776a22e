#include "tools/generate/old_habits.h"

#include <fmt/core.h>

#include "tools/generate/api_names.h"
#include "tools/generate/host_tokens.h"
#include "tools/generate/spelling.h"

namespace freshet::tools {
namespace {

using lang::Token;
using lang::token_at;
using lang::TokenSpan;

// The token at `at` if a member of an object follows it, or the operator of a call that starts
// there.
const Token* used_as_object(TokenSpan code, size_t at) {
  const Token& next = token_at(code, at + 1);
  if (next.is(".") && token_at(code, at + 2).is_any({"domainOffset", "domainSize"})) {
    return at > 0 && code[at - 1].is_any({"::", ".", "->"}) ? nullptr : &code[at];
  }
  if (next.is("(") && code[at].is_any({"streamGatherOp", "streamScatterOp"})) {
    const size_t end = lang::skip_brackets(code, at + 1);
    if (end >= at + 5 && code[end - 3].is(",")) return &code[end - 2];
  }
  return nullptr;
}

void name_objects(TokenSpan code, const lang::Translation& translation, std::vector<Edit>& edits) {
  for (size_t at = 0; at < code.size(); at++) {
    const Token* use = used_as_object(code, at);
    if (use == nullptr) continue;
    const std::string name(use->text);
    if (std::ranges::count(translation.kernels, name, &lang::KernelSignature::name) > 0 &&
        is_function(name, translation.dialect)) {
      edits.push_back({use->origin, "::freshet::kernels::" + host_name(name)});
    }
  }
}

// Even after `using namespace brook`, a statement `stream(a, b);` means the kernel.
void qualify_calls(TokenSpan code, const lang::Translation& translation, std::vector<Edit>& edits) {
  for (size_t at = 1; at + 1 < code.size(); at++) {
    const std::string_view name = code[at].text;
    if (code[at + 1].is("(") && code[at - 1].is_any({";", "{", "}", ")", "else", "do"}) &&
        token_at(code, lang::skip_brackets(code, at + 1)).is(";") && is_api_noun(name) &&
        std::ranges::count(translation.kernels, name, &lang::KernelSignature::name) > 0) {
      edits.push_back({code[at].origin, "::freshet::kernels::" + host_name(std::string(name))});
    }
  }
}

void end_octals(TokenSpan code, const lang::HostFile& file, std::vector<Edit>& edits) {
  for (const Token& token : code) {
    const std::string_view text = token.text;
    const size_t stop = text.find_first_of("89");
    if (!text.starts_with('0') || stop == std::string_view::npos ||
        text.find_first_not_of("0123456789uUlL") != std::string_view::npos) {
      continue;
    }
    const auto line =
        1 + std::count(file.text.begin(), file.text.begin() + token.origin.begin, '\n');
    fmt::print(stderr, "{}:{}: warning: {} is not an octal number; like Brook, taking it as {}\n",
               file.path, line, text, text.substr(0, stop));
    edits.push_back({token.origin, std::string(text.substr(0, stop))});
  }
}

void join_unsigned_vectors(TokenSpan code, std::vector<Edit>& edits) {
  for (size_t at = 0; at + 1 < code.size(); at++) {
    if (!code[at].is("unsigned") || token_at(code, at + 2).is_any({"=", ";", ",", "["})) continue;
    const std::string written = lang::spell(code.subspan(at, 2));
    if (std::string type = host_element(written); type != written) {
      edits.push_back({{code[at].origin.begin, code[at + 1].origin.end}, std::move(type)});
    }
  }
}

void give_c_linkage(TokenSpan head, std::vector<Edit>& edits) {
  const auto rules_it_out = [](const Token& token) {
    return token.is_any({"static", "typedef", "template", "main", "\"C\"", "\"C++\""});
  };
  if (std::ranges::any_of(head, rules_it_out)) return;
  const lang::ByteRange first = head.front().origin;
  edits.push_back(
      {{first.begin, head.front().is("extern") ? first.end : first.begin}, "extern \"C\" "});
}

}  // namespace

std::string host_element(const std::string& written) {
  for (const std::string_view scalar : {"char", "short", "int", "long"}) {
    for (const int length : {2, 3, 4}) {
      if (written == fmt::format("unsigned {}{}", scalar, length))
        return fmt::format("u{}{}", scalar, length);
    }
  }
  return written;
}

std::vector<Edit> old_habit_edits(const lang::HostFile& file, const lang::Translation& translation,
                                  bool has_c_linkage) {
  const HostTokens host(file);
  std::vector<Edit> edits;
  if (has_c_linkage) {
    for (const TokenSpan head : host.function_heads()) give_c_linkage(head, edits);
  }
  name_objects(host.code(), translation, edits);
  qualify_calls(host.code(), translation, edits);
  join_unsigned_vectors(host.code(), edits);
  if (is_old(translation.dialect)) end_octals(host.code(), file, edits);
  return edits;
}

}  // namespace freshet::tools
