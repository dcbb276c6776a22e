#include "tools/program/manifest.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include <array>

#include "backend/cache.h"
#include "tools/generate/files.h"

namespace freshet::tools {
namespace {

int64_t nanoseconds(const timespec& time) { return time.tv_sec * 1'000'000'000 + time.tv_nsec; }

std::string digest_of(const std::string& path) {
  const auto bytes = read_file(path);
  return bytes ? backend::cache::digest(*bytes) : "";
}

}  // namespace

std::string stamp_of(const std::string& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) return "";
  return fmt::format("{} {} {} {}", status.st_ino, status.st_size, nanoseconds(status.st_mtim),
                     nanoseconds(status.st_ctim));
}

int64_t change_time(const std::string& path) {
  struct stat status{};
  return stat(path.c_str(), &status) == 0 ? nanoseconds(status.st_ctim) : 0;
}

// Each field ends with the one byte that a path cannot hold.
std::string manifest_entry(const std::string& path, const std::string& model) {
  const std::string stamp = stamp_of(model);
  return path + '\0' + stamp + '\0' + digest_of(model) + '\0';
}

bool is_current(std::string_view manifest) {
  if (manifest.empty()) return false;
  while (!manifest.empty()) {
    std::array<std::string, 3> fields;
    for (std::string& field : fields) {
      const size_t end = manifest.find('\0');
      if (end == std::string_view::npos) return false;
      field = manifest.substr(0, end);
      manifest.remove_prefix(end + 1);
    }
    const auto& [path, stamp, digest] = fields;
    if (stamp_of(path) != stamp && digest_of(path) != digest) return false;
  }
  return true;
}

std::vector<std::string> paths_in(std::string_view manifest) {
  std::vector<std::string> paths;
  for (size_t field = 0; !manifest.empty(); field++) {
    const size_t end = std::min(manifest.find('\0'), manifest.size() - 1);
    if (field % 3 == 0) paths.emplace_back(manifest.substr(0, end));
    manifest.remove_prefix(end + 1);
  }
  return paths;
}

}  // namespace freshet::tools
