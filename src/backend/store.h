// A folder of checked files with a size limit: the disk under the kernel cache.
#pragma once

#include <atomic>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace freshet::backend::cache {

// Creates the folder and its parents if need be. Returns why it cannot be trusted with code that
// will be run, or nothing if it can: it is this user's, and nobody else can write to it.
std::optional<std::string> claim_folder(const std::string& path);

// Any number of threads and processes may share a folder. Keys are SHA-256 digests.
class Store {
 public:
  Store(std::string folder, uint64_t capacity);

  // Nothing if the entry is missing, damaged, or could have been written by another user.
  std::optional<std::string> get(std::string_view key) const;
  // Readers see all of the entry or none of it. Returns why it could not be written, if so.
  std::optional<std::string> put(std::string_view key, std::string_view contents);

 private:
  std::string path_of(std::string_view key) const;
  void drop_least_recently_used() const;

  std::string folder_;
  uint64_t capacity_;
  // Listing the folder is slow, so it waits until this much has been added.
  uint64_t slack_;
  std::atomic<uint64_t> added_;
};

}  // namespace freshet::backend::cache
