// Notices data that is uploaded although the device has had it.
#pragma once

#include <span>
#include <unordered_map>

#include "runtime/profile/record.h"

namespace freshet::runtime::profile {

// Both count the bytes. They run under the engine's lock.
class Repeats {
 public:
  explicit Repeats(Record& record) : record_(record) {}

  void note_upload(std::span<const std::byte> data);
  void note_download(std::span<const std::byte> data);

 private:
  struct Origin {
    Site site;
    bool is_download;
  };

  void note(std::span<const std::byte> data, bool is_download);

  Record& record_;
  std::unordered_map<size_t, Origin> origins_;  // by the hash of the data
};

}  // namespace freshet::runtime::profile
