#include "support/draft.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <optional>
#include <system_error>
#include <utility>

#include "support/leftovers.h"
#include "support/numbers.h"

namespace freshet {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kDraftPrefix = ".freshet-draft-";
constexpr const char* kOpenFiles = "/proc/self/fd/";
constexpr int kMaxLinks = 40;

template <class Result>
Result or_throw(Result result) {
  if (result < 0) throw std::system_error(errno, std::generic_category());
  return result;
}

// Such as 1 for /dev/fd/1.
std::optional<int> descriptor_named(const fs::path& path) {
  const std::optional<int> number = whole_number<int>(path.filename().native());
  std::error_code absent;
  return number && fs::equivalent(path.parent_path(), kOpenFiles, absent) ? number : std::nullopt;
}

// What the last link names need not exist yet.
fs::path behind_links(fs::path path) {
  std::error_code no_link;
  for (int links = 0; links < kMaxLinks && !descriptor_named(path); links++) {
    const fs::path target = fs::read_symlink(path, no_link);
    if (no_link) break;
    path = path.parent_path() / target;
  }
  return path;
}

std::string folder_holding(const std::string& path) {
  return path.find('/') == std::string::npos ? "./" : path.substr(0, path.rfind('/') + 1);
}

// Listing a folder for each of the thousands of files saved there would take too long.
void sweep_on_arrival(const std::string& folder) {
  thread_local size_t last = 0;
  const size_t hash = std::hash<std::string>()(folder);
  if (std::exchange(last, hash) != hash) sweep_leftovers(folder, kDraftPrefix);
}

}  // namespace

Draft::Draft(const std::string& path, const DraftOptions& options)
    : must_sync_(options.survives_power_cut) {
  const std::string target = options.inherits_old_file ? behind_links(path).native() : path;
  if (const std::optional<int> inherited = descriptor_named(target)) {
    descriptor_ = or_throw(fcntl(*inherited, F_DUPFD_CLOEXEC, 0));
    return;
  }
  struct stat old = {};
  const bool exists = options.inherits_old_file && stat(target.c_str(), &old) == 0;
  if (exists && !S_ISREG(old.st_mode)) {
    descriptor_ = or_throw(open(target.c_str(), O_WRONLY | O_CLOEXEC));
    return;
  }
  // A rename would replace a file that the user may not write to, or a loop of links.
  if (exists || (options.inherits_old_file && errno != ENOENT))
    or_throw(faccessat(AT_FDCWD, target.c_str(), W_OK, AT_EACCESS));
  target_ = target;
  begin(options.permissions);
  if (!exists) return;
  // Whoever could read it may run what is now a program. Some file systems keep no permissions.
  const mode_t runners = (old.st_mode & 0444) >> 2 & options.permissions;
  fchmod(descriptor_, (old.st_mode & ACCESSPERMS) | runners);
}

Draft::~Draft() {
  if (descriptor_ >= 0) close(descriptor_);
  if (!name_.empty()) unlink(name_.c_str());
}

void Draft::begin(mode_t permissions) {
  const std::string folder = folder_holding(target_);
  sweep_on_arrival(folder);
  if (access(kOpenFiles, X_OK) == 0)
    descriptor_ = open(folder.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, permissions);
  if (descriptor_ >= 0) return;
  name_ = folder + temporary_name(kDraftPrefix);
  descriptor_ = or_throw(open(name_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, permissions));
}

// NOLINTNEXTLINE(readability-make-member-function-const): it changes the file
void Draft::write(std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(descriptor_, bytes.data(), bytes.size());
    if (written >= 0 || errno != EINTR) bytes = bytes.subspan(or_throw(written));
  }
}

std::string Draft::location() const {
  if (has_name()) return name_;
  return "/proc/" + std::to_string(getpid()) + "/fd/" + std::to_string(descriptor_);
}

void Draft::give_name() {
  if (is_in_place() || has_name()) return;
  name_ = folder_holding(target_) + temporary_name(kDraftPrefix);
  const std::string open_file = kOpenFiles + std::to_string(descriptor_);
  or_throw(linkat(AT_FDCWD, open_file.c_str(), AT_FDCWD, name_.c_str(), AT_SYMLINK_FOLLOW));
}

// NOLINTNEXTLINE(readability-make-member-function-const): it changes the file
void Draft::resize(uint64_t bytes) {
  if (!is_in_place()) or_throw(ftruncate(descriptor_, static_cast<off_t>(bytes)));
}

void Draft::commit() {
  if (!is_in_place() && must_sync_) or_throw(fsync(descriptor_));
  give_name();  // only a rename replaces a file in one step
  or_throw(close(std::exchange(descriptor_, -1)));
  if (!is_in_place()) or_throw(std::rename(name_.c_str(), target_.c_str()));
  name_.clear();
}

void replace_file(const std::string& path, std::string_view bytes, const DraftOptions& options) {
  Draft draft(path, options);
  draft.write(bytes);
  draft.commit();
}

}  // namespace freshet
