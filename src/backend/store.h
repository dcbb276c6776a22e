// A folder of checked files with a size limit: the disk under the kernel cache.
#pragma once

#include <atomic>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace freshet::backend::cache {

// Why the folder cannot be trusted with code that will be run, or nothing if it can: it is this
// user's or root's, and nobody else can write to it.
std::optional<std::string> distrust_folder(const std::string& path);
// The same, after creating it and its parents if need be, for this user alone.
std::optional<std::string> claim_folder(const std::string& path);

// Any number of threads and processes may share a folder. Keys are SHA-256 digests. The capacity
// is of disk space, in bytes.
class Store {
 public:
  Store(std::string folder, uint64_t capacity);

  // Nothing if the entry is missing, damaged, or could have been written by another user.
  std::optional<std::string> get(std::string_view key) const;
  // Readers see all of the entry or none of it. Returns why it could not be written, if so.
  std::optional<std::string> put(std::string_view key, std::string_view contents);

  // An entry may have a program beside it, as a file of its own that can be run. The two are
  // dropped together. Nothing here checks the program, so the entry must vouch for it.
  std::string program_path(std::string_view key) const { return path_of(key) + ".program"; }
  std::optional<std::string> put_program(std::string_view key, std::string_view bytes);

 private:
  std::string path_of(std::string_view key) const;
  std::optional<std::string> replace(const std::string& path, std::string_view bytes,
                                     bool is_program);
  void drop_least_recently_used() const;

  std::string folder_;
  uint64_t capacity_;
  // Listing the folder is slow, so it waits until this much has been added.
  uint64_t slack_;
  std::atomic<uint64_t> added_;
};

}  // namespace freshet::backend::cache
