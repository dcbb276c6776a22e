// A file that a party replaces whole. Readers see the old one until every rank's part is on disk.
//
// As a rule rank 0 is the only keeper: it begins a draft, the others write their parts into that,
// and it commits. Ranks that cannot reach that draft, since they name another file or have a disk
// of their own, choose a keeper among themselves. Then, and for a pipe, the parts go to the keepers
// one at a time. So every rank finds the whole file afterwards, and none has held all of it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "api/party.h"
#include "support/draft.h"

namespace freshet {

class JointFile {
 public:
  // For what every rank could make. Only keepers call `write`.
  static void save_once(Party& party, const std::string& path,
                        const std::function<void(Draft&)>& write);
  // For a header, and then each rank's part in turn.
  static void save_parts(Party& party, const std::string& path, std::string_view header,
                         files::ByteSpan part);

 private:
  enum class Role : uint8_t { Undecided, Keeper, Guest };

  JointFile(Party& party, const std::string& path, uint64_t bytes);

  void invite(uint32_t keeper);
  bool is_decided() const;
  void as_keeper(const std::function<void()>& work);
  void relay(std::span<const uint64_t> sizes, files::ByteSpan part);

  Party& party_;
  const std::string& path_;
  std::vector<Role> roles_;  // by rank
  bool is_seekable_ = true;
  std::optional<Draft> draft_;                 // a keeper's
  std::optional<files::Descriptor> borrowed_;  // a guest's
};

}  // namespace freshet
