#include "backend/store.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <map>
#include <memory>
#include <system_error>
#include <vector>

#include "backend/sha256.h"
#include "support/draft.h"
#include "support/numbers.h"

namespace freshet::backend::cache {
namespace {

namespace fs = std::filesystem;

constexpr size_t kDigestLength = 64;
constexpr off_t kLargestEntry = off_t{1} << 30;

struct CloseFile {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using File = std::unique_ptr<std::FILE, CloseFile>;

std::string last_error() { return std::generic_category().message(errno); }

std::optional<std::string> distrust(const struct stat& status) {
  if (status.st_uid != geteuid() && status.st_uid != 0) return "it belongs to another user";
  if ((status.st_mode & (S_IWGRP | S_IWOTH)) == 0) return std::nullopt;
  return "others can write to it; `chmod go-w` makes it private";
}

// An entry starts with this. It covers the key, so an entry under the wrong name is refused too.
std::string seal(std::string_view key, std::string_view contents) {
  return sha256(std::string(key).append(contents));
}

bool starts_with_key(const std::string& name) {
  return name.size() >= kDigestLength &&
         name.find_first_not_of("0123456789abcdef") >= kDigestLength;
}

// What a file of this size takes of a disk with the usual blocks.
uint64_t in_whole_blocks(uint64_t bytes) { return round_up(std::max<uint64_t>(bytes, 1), 4096U); }

// Blocks may be larger than usual, or not counted until the file is flushed.
uint64_t disk_space_of(const struct stat& status) {
  return std::max(in_whole_blocks(status.st_size), uint64_t{512} * status.st_blocks);
}

}  // namespace

std::optional<std::string> distrust_folder(const std::string& path) {
  struct stat status = {};
  if (stat(path.c_str(), &status) != 0) return last_error();
  if (!S_ISDIR(status.st_mode)) return "it is not a folder";
  if (auto objection = distrust(status)) return objection;
  if (faccessat(AT_FDCWD, path.c_str(), X_OK, AT_EACCESS) != 0) return last_error();
  return std::nullopt;
}

std::optional<std::string> claim_folder(const std::string& path) {
  fs::path ancestor;
  for (const fs::path& name : fs::path(path)) {
    ancestor /= name;
    if (access(ancestor.c_str(), F_OK) == 0) continue;
    if (mkdir(ancestor.c_str(), S_IRWXU) != 0 && errno != EEXIST) return last_error();
  }
  return distrust_folder(path);
}

Store::Store(std::string folder, uint64_t capacity)
    : folder_(std::move(folder)), capacity_(capacity), slack_(capacity / 8), added_(slack_) {}

std::string Store::path_of(std::string_view key) const { return (folder_ + '/').append(key); }

std::optional<std::string> Store::get(std::string_view key) const {
  if (distrust_folder(folder_)) return std::nullopt;
  // Opening a pipe would wait for ever.
  const int descriptor = open(path_of(key).c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  const File file(descriptor >= 0 ? fdopen(descriptor, "rb") : nullptr);
  struct stat status = {};
  if (!file || fstat(descriptor, &status) != 0) return std::nullopt;
  if (!S_ISREG(status.st_mode) || distrust(status) || status.st_size > kLargestEntry) {
    return std::nullopt;
  }

  std::string entry(status.st_size, '\0');
  entry.resize(std::fread(entry.data(), 1, entry.size(), file.get()));
  if (entry.size() < kDigestLength) return std::nullopt;
  std::string contents = entry.substr(kDigestLength);
  if (!entry.starts_with(seal(key, contents))) return std::nullopt;

  futimens(descriptor, nullptr);  // Marks it as used; a read-only disk may refuse.
  return contents;
}

std::optional<std::string> Store::put(std::string_view key, std::string_view contents) {
  return replace(path_of(key), seal(key, contents).append(contents), false);
}

std::optional<std::string> Store::put_program(std::string_view key, std::string_view bytes) {
  return replace(program_path(key), bytes, true);
}

std::optional<std::string> Store::replace(const std::string& path, std::string_view bytes,
                                          bool is_program) {
  if (auto objection = claim_folder(folder_)) return objection;

  // No fsync: the seal exposes an entry that a crash has cut short.
  std::optional<std::string> failure;
  try {
    replace_file(path, bytes,
                 {.permissions = is_program ? 0700U : 0600U, .inherits_old_file = false});
  } catch (const std::system_error& error) {
    failure = error.code().message();
  }
  if (!failure && is_program && access(path.c_str(), X_OK) != 0) {
    failure = "its disk does not allow programs";
    unlink(path.c_str());
  }

  struct stat status = {};
  if ((added_ += stat(path.c_str(), &status) == 0 ? disk_space_of(status) : 0) >= slack_) {
    added_ = 0;
    drop_least_recently_used();
  }
  return failure;
}

void Store::drop_least_recently_used() const {
  struct Entry {
    fs::file_time_type used = fs::file_time_type::min();
    uint64_t bytes = 0;
    std::vector<fs::path> files;
  };
  std::map<std::string, Entry> by_key;
  std::error_code error;
  for (fs::directory_iterator file(folder_, error), end; file != end; file.increment(error)) {
    const std::string name = file->path().filename();
    // Another process may remove a file at any moment.
    struct stat status = {};
    if (!starts_with_key(name) || stat(file->path().c_str(), &status) != 0) continue;
    const fs::file_time_type used = file->last_write_time(error);
    Entry& entry = by_key[name.substr(0, kDigestLength)];
    entry.used = std::max(entry.used, used);
    entry.bytes += disk_space_of(status);
    entry.files.push_back(file->path());
  }

  std::vector<const Entry*> entries;
  entries.reserve(by_key.size());
  for (const auto& [key, entry] : by_key) entries.push_back(&entry);
  std::ranges::sort(entries, std::greater(), &Entry::used);
  uint64_t total = 0;
  for (const Entry* entry : entries) {
    // One that can never fit must not push out the rest.
    const bool is_too_large = entry->bytes > capacity_ - slack_;
    if (!is_too_large && (total += entry->bytes) <= capacity_ - slack_) continue;
    for (const fs::path& file : entry->files) fs::remove(file, error);
  }
}

}  // namespace freshet::backend::cache
