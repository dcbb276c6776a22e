#include "tools/generate/files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <utility>

#include "tools/generate/error.h"

namespace freshet::tools {
namespace {

bool write_and_close(int file, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = write(file, bytes.data(), bytes.size());
    if (written < 0) break;
    bytes.remove_prefix(written);
  }
  return close(file) == 0 && bytes.empty();
}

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
  // Renaming over a device such as /dev/null would replace it.
  struct stat status{};
  const bool in_place = stat(path.c_str(), &status) == 0 && !S_ISREG(status.st_mode);
  const std::string draft = in_place ? path : path + ".tmp" + std::to_string(getpid());
  const mode_t mode = access == Access::Executable ? 0777 : 0666;
  const int file = open(draft.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, mode);
  if (file >= 0 && write_and_close(file, bytes) &&
      (in_place || std::rename(draft.c_str(), path.c_str()) == 0)) {
    return;
  }
  const int cause = errno;
  if (!in_place) unlink(draft.c_str());
  errno = cause;
  fail_with_errno("cannot write '" + path + "'");
}

bool same_file(const std::string& a, const std::string& b) {
  std::error_code missing;
  return std::filesystem::equivalent(a, b, missing);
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
