#include "tools/generate/files.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <filesystem>
#include <utility>

#include "support/draft.h"
#include "support/source_files.h"
#include "tools/generate/error.h"

namespace freshet::tools {
namespace {

std::string escape_for_make(std::string_view path) {
  std::string escaped;
  for (const char c : path) {
    if (c == ' ' || c == '\t' || c == '#') escaped += '\\';
    if (c == '$') escaped += '$';
    escaped += c;
  }
  return escaped;
}

}  // namespace

std::optional<std::string> read_file(const std::string& path) {
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) return std::nullopt;
  std::string bytes;
  char block[1 << 16];
  ssize_t count = 0;
  while ((count = read(file, block, sizeof block)) > 0) bytes.append(block, count);
  close(file);
  if (count < 0) return std::nullopt;
  return bytes;
}

void write_file(const std::string& path, std::string_view bytes, Access access) {
  try {
    replace_file(path, bytes, {.permissions = access == Access::Executable ? 0777U : 0666U});
  } catch (const std::system_error& error) {
    throw Error("cannot write '" + path + "': " + error.code().message());
  }
}

bool is_regular_file(const std::string& path) {
  std::error_code missing;
  return std::filesystem::is_regular_file(path, missing);
}

void refuse_to_replace(const std::string& input, const std::string& output) {
  std::error_code missing;
  if (is_regular_file(output) && std::filesystem::equivalent(input, output, missing))
    throw Error("writing '" + output + "' would overwrite the input '" + input + "'");
}

void refuse_to_replace_source(const std::string& output) {
  if (is_source_file(output))
    throw Error("writing '" + output + "' would overwrite source code; name another file");
}

std::string absolute_path(const std::string& path) { return std::filesystem::absolute(path); }

std::string stem_of(const std::string& path) { return std::filesystem::path(path).stem(); }

std::string extension_of(const std::string& path) {
  std::string extension = std::filesystem::path(path).extension();
  for (char& c : extension) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return extension;
}

std::string format_depfile(const std::string& target, std::span<const std::string> prerequisites) {
  std::string rule = escape_for_make(target) + ":";
  for (const std::string& path : prerequisites) rule += " \\\n  " + escape_for_make(path);
  return rule + "\n";
}

std::vector<std::string> parse_depfile(std::string_view text) {
  text.remove_prefix(std::min(text.find(':'), text.size() - 1) + 1);
  std::vector<std::string> paths;
  std::string path;
  for (size_t i = 0; i <= text.size(); i++) {
    const char c = i < text.size() ? text[i] : '\n';
    const char next = i + 1 < text.size() ? text[i + 1] : '\0';
    if (c == '\\' && next == '\n') continue;
    if ((c == '\\' && (next == ' ' || next == '\t' || next == '#')) || (c == '$' && next == '$')) {
      path += text[++i];
    } else if (c != ' ' && c != '\n') {
      path += c;
    } else if (!path.empty()) {
      paths.push_back(std::exchange(path, {}));
    }
  }
  return paths;
}

}  // namespace freshet::tools
