#include "backend/store.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <memory>
#include <system_error>
#include <vector>

#include "backend/sha256.h"

namespace freshet::backend::cache {
namespace {

namespace fs = std::filesystem;

constexpr size_t kDigestLength = 64;

struct CloseFile {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using File = std::unique_ptr<std::FILE, CloseFile>;

std::string last_error() { return std::generic_category().message(errno); }

bool others_can_write(const struct stat& status) {
  return (status.st_mode & (S_IWGRP | S_IWOTH)) != 0;
}

// An entry starts with this. It covers the key, so an entry under the wrong name is refused too.
std::string seal(std::string_view key, std::string_view contents) {
  return sha256(std::string(key).append(contents));
}

// Also true of the draft that a killed writer leaves behind.
bool is_entry_name(const std::string& name) {
  return name.size() >= kDigestLength &&
         name.find_first_not_of("0123456789abcdef") >= kDigestLength;
}

bool write_all(int descriptor, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = write(descriptor, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) return false;
    if (written > 0) bytes.remove_prefix(written);
  }
  return true;
}

}  // namespace

std::optional<std::string> claim_folder(const std::string& path) {
  fs::path ancestor;
  int failure = 0;
  for (const fs::path& name : fs::path(path)) {
    ancestor /= name;
    if (mkdir(ancestor.c_str(), S_IRWXU) != 0 && errno != EEXIST && failure == 0) failure = errno;
  }
  struct stat status = {};
  if (stat(path.c_str(), &status) != 0) {
    return std::generic_category().message(failure != 0 ? failure : errno);
  }
  if (!S_ISDIR(status.st_mode)) return "it is not a folder";
  if (status.st_uid != geteuid()) return "it belongs to another user";
  if (others_can_write(status)) return "others can write to it; `chmod go-w` makes it private";
  return std::nullopt;
}

Store::Store(std::string folder, uint64_t capacity)
    : folder_(std::move(folder)), capacity_(capacity), slack_(capacity / 8), added_(slack_) {}

std::string Store::path_of(std::string_view key) const { return (folder_ + '/').append(key); }

std::optional<std::string> Store::get(std::string_view key) const {
  const File file(std::fopen(path_of(key).c_str(), "rbe"));
  struct stat status = {};
  if (!file || fstat(fileno(file.get()), &status) != 0) return std::nullopt;
  if (!S_ISREG(status.st_mode) || status.st_uid != geteuid() || others_can_write(status)) {
    return std::nullopt;
  }

  std::string entry(status.st_size, '\0');
  entry.resize(std::fread(entry.data(), 1, entry.size(), file.get()));
  if (entry.size() < kDigestLength) return std::nullopt;
  std::string contents = entry.substr(kDigestLength);
  if (!entry.starts_with(seal(key, contents))) return std::nullopt;

  futimens(fileno(file.get()), nullptr);  // Marks it as used; a read-only disk may refuse.
  return contents;
}

std::optional<std::string> Store::put(std::string_view key, std::string_view contents) {
  if (auto objection = claim_folder(folder_)) return objection;

  const std::string path = path_of(key);
  std::string draft = path + ".XXXXXX";
  const int descriptor = mkostemp(draft.data(), O_CLOEXEC);
  if (descriptor < 0) return last_error();

  // No fsync: the seal exposes an entry that a crash has cut short.
  std::optional<std::string> failure;
  if (!write_all(descriptor, seal(key, contents).append(contents))) failure = last_error();
  if (close(descriptor) != 0 && !failure) failure = last_error();
  if (!failure && std::rename(draft.c_str(), path.c_str()) != 0) failure = last_error();
  if (failure) unlink(draft.c_str());

  if ((added_ += kDigestLength + contents.size()) >= slack_) {
    added_ = 0;
    drop_least_recently_used();
  }
  return failure;
}

void Store::drop_least_recently_used() const {
  struct Entry {
    fs::file_time_type used;
    uint64_t bytes;
    fs::path path;
  };
  std::vector<Entry> entries;
  std::error_code error;
  for (fs::directory_iterator file(folder_, error), end; file != end; file.increment(error)) {
    if (!is_entry_name(file->path().filename())) continue;
    // Another process may remove a file at any moment.
    const uint64_t bytes = file->file_size(error);
    if (!error) entries.push_back({file->last_write_time(error), bytes, file->path()});
  }

  std::ranges::sort(entries, std::greater(), &Entry::used);
  uint64_t total = 0;
  for (const Entry& entry : entries) {
    total += entry.bytes;
    if (total > capacity_ - slack_) fs::remove(entry.path, error);
  }
}

}  // namespace freshet::backend::cache
