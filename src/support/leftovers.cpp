#include "support/leftovers.h"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <chrono>
#include <climits>
#include <csignal>
#include <ctime>
#include <filesystem>

#include "support/numbers.h"

namespace freshet {
namespace {

constexpr time_t kSecondsInDay = time_t{24} * 60 * 60;

// Stands for the processes whose numbers mean to us what they mean to them.
std::string process_space() {
  char host[HOST_NAME_MAX + 1] = {};
  gethostname(host, HOST_NAME_MAX);
  struct stat space = {};
  stat("/proc/self/ns/pid", &space);
  return fmt::format("{:x}-", std::hash<std::string_view>()(host) + space.st_ino);
}

// `owner` is a temporary name without its prefix.
bool has_ended(std::string_view owner) {
  const std::string space = process_space();
  if (!owner.starts_with(space)) return false;
  owner.remove_prefix(space.size());
  const pid_t process = whole_number<pid_t>(owner.substr(0, owner.find('-'))).value_or(0);
  return process > 0 && kill(process, 0) != 0 && errno == ESRCH;
}

}  // namespace

std::string temporary_name(std::string_view prefix) {
  static std::atomic<uint32_t> names = 0;
  return fmt::format("{}{}{}-{}-{:x}", prefix, process_space(), getpid(), names++,
                     std::chrono::system_clock::now().time_since_epoch().count());
}

void sweep_leftovers(const std::string& folder, std::string_view prefix) {
  namespace fs = std::filesystem;
  std::error_code ignored;
  for (fs::directory_iterator entry(folder, ignored), end; entry != end; entry.increment(ignored)) {
    const std::string name = entry->path().filename();
    struct stat status = {};
    if (!name.starts_with(prefix) || lstat(entry->path().c_str(), &status) != 0) continue;
    const bool is_old = std::time(nullptr) - status.st_mtime > kSecondsInDay;
    if (status.st_uid == geteuid() && (is_old || has_ended(name.substr(prefix.size()))))
      fs::remove_all(entry->path(), ignored);
  }
}

}  // namespace freshet
