#include "tools/generate/structs.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "tools/generate/host_code.h"
#include "tools/generate/host_tokens.h"
#include "tools/generate/spelling.h"

namespace freshet::tools {
namespace {

// Whether the guard encloses only definitions that the generated header repeats.
bool guards_only_structs(const lang::HostFile& file, const std::string& guard) {
  const HostTokens host(file);
  const auto& directives = host.directives();
  const auto define = std::ranges::find_if(directives, [&](lang::TokenSpan line) {
    return line.size() > 2 && line[1].is("define") && line[2].is(guard);
  });
  if (directives.end() - define < 2 || !lang::token_at(define[1], 1).is("endif")) return false;
  return std::ranges::all_of(host.code(), [&](const lang::Token& token) {
    const uint32_t at = token.origin.begin;
    return at < define[0].front().origin.begin || at > define[1].front().origin.begin ||
           std::ranges::any_of(file.structs, [&](const lang::StructDefinition& definition) {
             return definition.range.begin <= at && at < definition.range.end;
           });
  });
}

// Programs repeat a struct in a header for host code, under the same guard.
std::string define_unless_guarded(const lang::HostStruct& type) {
  std::string text = guarded(guard_macro(type.name, type.definition), type.definition + "\n");
  for (const std::string& guard : type.guards)
    text = fmt::format("#ifndef {}\n{}#endif\n", guard, text);
  return text;
}

}  // namespace

// A struct from an ordinary header comes from there, so that programs may include that header too.
std::string declare_structs(const lang::Translation& translation) {
  const std::vector<bool> is_plain = find_plain_headers(translation);
  std::string text;
  std::set<std::string> spent_guards;
  for (const lang::HostStruct& type : translation.structs) {
    const auto file = std::ranges::find(translation.files, type.path, &lang::HostFile::path);
    if (!type.in_main_file && file != translation.files.end() &&
        is_plain[file - translation.files.begin()]) {
      text += include_directive(type.path) + "\n";
    } else {
      text += define_unless_guarded(type);
      if (!type.guards.empty() && guards_only_structs(*file, type.guards.back()))
        spent_guards.insert(type.guards.back());
    }
    text += type.checks;
    if (!type.fields.empty()) text += guarded(guard_macro(type.name, type.fields), type.fields);
  }
  for (const std::string& guard : spent_guards) text += guarded(guard, "");
  return text;
}

}  // namespace freshet::tools
