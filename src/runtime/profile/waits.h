// Notices a loop that waits for a reduction and then passes a kernel new constants, which it has
// probably computed from the result.
#pragma once

#include <map>
#include <span>
#include <string>
#include <unordered_set>
#include <utility>

#include "graph/routine.h"
#include "runtime/profile/record.h"

namespace freshet::runtime::profile {

// These run under the engine's lock.
class Waits {
 public:
  explicit Waits(Record& record) : record_(record) {}

  void note_call(const graph::Routine& routine, std::span<const std::byte> scalars);
  // After the call of a reduction to a plain variable.
  void note_wait(const graph::Routine& reduction);
  // A call is recorded again, since its graph ended before anyone asked for its result.
  void note_rerun(const graph::Routine& routine) { reruns_[routine.name]++; }

 private:
  Record& record_;
  const graph::Routine* awaited_ = nullptr;  // until a call has had new constants
  Site site_;
  Advice* advice_ = nullptr;                                 // on the latest wait, if it has any
  std::map<std::string, uint64_t> reruns_;                   // since that wait, by kernel
  std::unordered_set<size_t> constants_;                     // hashes, with their routine's number
  std::map<std::pair<uint32_t, uint32_t>, uint32_t> times_;  // by the two routines
};

}  // namespace freshet::runtime::profile
