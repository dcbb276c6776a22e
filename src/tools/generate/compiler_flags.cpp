#include "tools/generate/compiler_flags.h"

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <optional>
#include <sstream>
#include <utility>

#include "tools/generate/files.h"

namespace freshet::tools {
namespace {

using Words = std::vector<std::string>;

Words split_at(char separator, const std::string& text) {
  Words parts;
  std::istringstream stream(text);
  for (std::string part; std::getline(stream, part, separator);) parts.push_back(part);
  return parts;
}

// Opens @FILE and -Wp,A,B, and drops the flags that only pass the next one on.
void flatten(std::span<const std::string> flags, Words& flat, Words& files) {
  for (const std::string& flag : flags) {
    const bool is_file = flag.starts_with('@') && std::ranges::count(files, flag.substr(1)) == 0;
    if (is_file) {
      files.push_back(flag.substr(1));
      flatten(split_flags(read_file(files.back()).value_or("")), flat, files);
    } else if (flag.starts_with("-Wp,")) {
      flatten(split_at(',', flag.substr(4)), flat, files);
    } else if (flag != "-Xpreprocessor" && flag != "-Xclang") {
      flat.push_back(flag);
    }
  }
}

// Of the flag at `at`, if it is one of these. Moves to the value if that stands apart.
std::optional<std::string> value_of(const Words& flags, size_t& at,
                                    std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names) {
    if (flags[at] == name) return at + 1 < flags.size() ? flags[++at] : "";
    const std::string joined = std::string(name) + (name.starts_with("--") ? "=" : "");
    if (flags[at].starts_with(joined)) return flags[at].substr(joined.size());
  }
  return std::nullopt;
}

// An empty part is the working folder.
void add_path_variable(const char* variable, Words& folders) {
  const char* value = std::getenv(variable);
  if (value == nullptr || *value == '\0') return;
  for (const std::string& folder : split_at(':', std::string(value) + ':'))
    folders.push_back(folder.empty() ? "." : folder);
}

}  // namespace

Words split_flags(std::string_view text) {
  Words words;
  bool is_in_word = false;
  char quote = 0;
  for (size_t at = 0; at < text.size(); at++) {
    const char c = text[at];
    const bool is_gap = quote == 0 && std::isspace(static_cast<unsigned char>(c)) != 0;
    if (!std::exchange(is_in_word, !is_gap) && !is_gap) words.emplace_back();
    if (is_gap) continue;
    if (c == '\\' && quote != '\'' && at + 1 < text.size()) {
      words.back() += text[++at];
    } else if (quote == 0 ? c == '"' || c == '\'' : c == quote) {
      quote = quote == 0 ? c : '\0';
    } else {
      words.back() += c;
    }
  }
  return words;
}

void undefine(lang::Options& options, std::string_view name) {
  std::erase_if(options.defines, [&](std::string_view define) {
    return define.substr(0, define.find_first_of("=(")) == name;
  });
}

Words follow_compiler(std::span<const std::string> flags, lang::Options& options) {
  Words flat;
  Words files;
  flatten(flags, flat, files);
  const Words own = std::exchange(options.defines, {});
  lang::HostSetting& host = options.host;
  Words last_dirs;
  for (size_t at = 0; at < flat.size(); at++) {
    const auto gather = [&](Words& list, std::initializer_list<std::string_view> names) {
      const std::optional<std::string> value = value_of(flat, at, names);
      if (value && !value->empty()) list.push_back(*value);
      return value.has_value();
    };
    const bool is_gathered = gather(options.defines, {"-D", "--define-macro"}) ||
                             gather(host.include_dirs, {"-I", "--include-directory"}) ||
                             gather(host.quote_dirs, {"-iquote"}) ||
                             gather(host.system_dirs, {"-isystem"}) ||
                             gather(last_dirs, {"-idirafter"}) ||
                             gather(host.first_includes, {"-include", "--include", "-imacros"});
    if (is_gathered) continue;
    if (const auto name = value_of(flat, at, {"-U", "--undefine-macro"})) undefine(options, *name);
  }
  add_path_variable("CPATH", host.include_dirs);
  add_path_variable("CPLUS_INCLUDE_PATH", host.system_dirs);
  host.system_dirs.insert(host.system_dirs.end(), last_dirs.begin(), last_dirs.end());
  options.defines.insert(options.defines.end(), own.begin(), own.end());
  return files;
}

}  // namespace freshet::tools
