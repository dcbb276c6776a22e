#include "api/joint_file.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <climits>
#include <filesystem>
#include <fstream>
#include <numeric>
#include <system_error>

namespace freshet {
namespace {

// What a keeper tells the others of its draft.
struct Invitation {
  uint64_t target = 0;  // a hash of its path
  bool is_in_place = false;
  uint64_t nameless_identity = 0;
  std::array<char, PATH_MAX> location = {};
};

std::string absolute_name(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::absolute(path, ignored);
}

uint64_t hash_of_name(const std::string& path) {
  return std::hash<std::string>()(absolute_name(path));
}

// A place under /proc means another file on another machine, or in another container. 0 if unknown.
uint64_t identity_at(const char* location) {
  std::string boot;
  struct stat status = {};
  if (!(std::ifstream("/proc/sys/kernel/random/boot_id") >> boot) || stat(location, &status) != 0)
    return 0;
  runtime::Hash hash;
  hash.add(boot);
  hash.add(status.st_dev);
  hash.add(status.st_ino);
  return hash.value();
}

Invitation invitation_to(const Draft& draft, const std::string& path) {
  Invitation invitation{hash_of_name(path), draft.is_in_place()};
  if (draft.is_in_place()) return invitation;
  const std::string location = absolute_name(draft.location());
  if (!draft.has_name() && (invitation.nameless_identity = identity_at(location.c_str())) == 0)
    return invitation;
  location.copy(invitation.location.data(), invitation.location.size() - 1);
  return invitation;
}

// Negative if it is out of this rank's reach.
int open_draft(const Invitation& invitation) {
  const char* const location = invitation.location.data();
  const uint64_t identity = invitation.nameless_identity;
  if (identity != 0 && identity_at(location) != identity) return -1;
  return open(location, O_WRONLY | O_CLOEXEC);
}

}  // namespace

// A draft stays nameless if it can, so that it vanishes however the job ends.
JointFile::JointFile(Party& party, const std::string& path, uint64_t bytes)
    : party_(party), path_(path), roles_(party.size(), Role::Undecided) {
  for (uint32_t keeper = 0; keeper < party.size(); keeper++) {
    if (roles_[keeper] != Role::Undecided) continue;
    roles_[keeper] = Role::Keeper;
    as_keeper([&] {
      if (party.rank() != keeper) return;
      draft_.emplace(path, DraftOptions{.survives_power_cut = true});
      // Beyond a file's end, an NFS client may write a whole page, with zeros for others' parts.
      if (!party.is_alone()) draft_->resize(bytes);
    });
    if (!is_decided()) invite(keeper);
    if (is_decided()) break;
    as_keeper([&] {
      if (party.rank() == keeper) draft_->give_name();
    });
    invite(keeper);
  }
}

bool JointFile::is_decided() const { return std::ranges::count(roles_, Role::Undecided) == 0; }

void JointFile::invite(uint32_t keeper) {
  Invitation invitation = party_.rank() == keeper ? invitation_to(*draft_, path_) : Invitation();
  auto* const bytes = reinterpret_cast<std::byte*>(&invitation);
  party_.pass(keeper, [](uint32_t) { return true; }, sizeof invitation, bytes, bytes);
  is_seekable_ &= !invitation.is_in_place;
  Role own = roles_[party_.rank()];
  if (own == Role::Undecided && invitation.target == hash_of_name(path_)) {
    if (const int opened = open_draft(invitation); opened >= 0) borrowed_.emplace(opened);
    if (borrowed_ || invitation.is_in_place) own = Role::Guest;
  }
  roles_ = party_.gather(own);
}

void JointFile::as_keeper(const std::function<void()>& work) {
  party_.each([&] {
    try {
      if (roles_[party_.rank()] == Role::Keeper) work();
    } catch (const std::system_error& error) {
      throw files::Error("{}", error.code().message());
    }
  });
}

void JointFile::save_once(Party& party, const std::string& path,
                          const std::function<void(Draft&)>& write) {
  JointFile file(party, path, 0);
  file.borrowed_.reset();
  file.as_keeper([&] { write(*file.draft_); });
  file.as_keeper([&] { file.draft_->commit(); });
}

void JointFile::save_parts(Party& party, const std::string& path, std::string_view header,
                           files::ByteSpan part) {
  const std::vector<uint64_t> sizes = party.gather(uint64_t{part.size()});
  const auto start_of = [&](uint32_t rank) {
    return std::accumulate(sizes.begin(), sizes.begin() + rank, uint64_t{header.size()});
  };
  JointFile file(party, path, start_of(party.size()));
  file.as_keeper([&] { file.draft_->write(header); });
  if (file.is_seekable_ && std::ranges::count(file.roles_, Role::Keeper) == 1) {
    party.each([&] {
      const int descriptor = file.draft_ ? file.draft_->descriptor() : file.borrowed_->number();
      files::write_durably(descriptor, start_of(party.rank()), part);
      file.borrowed_.reset();
    });
  } else {
    file.borrowed_.reset();
    file.relay(sizes, part);
  }
  file.as_keeper([&] { file.draft_->commit(); });
}

void JointFile::relay(std::span<const uint64_t> sizes, files::ByteSpan part) {
  files::Bytes inbox;
  as_keeper([&] { inbox = files::Bytes(std::ranges::max(sizes)); });
  const auto is_keeper = [&](uint32_t rank) { return roles_[rank] == Role::Keeper; };
  for (uint32_t sender = 0; sender < sizes.size(); sender++) {
    party_.pass(sender, is_keeper, sizes[sender], part.data(), inbox.begin());
    as_keeper([&] { draft_->write(files::ByteSpan(inbox).first(sizes[sender])); });
  }
}

}  // namespace freshet
