// Puts into words why one call stored a NaN or an infinity.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "runtime/nan/journal.h"

namespace freshet::runtime::nan {

struct Evidence {
  const Journal::Call& call;
  // By slot: what it read, and what it wrote on its device.
  std::map<uint32_t, std::vector<std::byte>> contents;
  ir::NonFinite sought;
  ir::NonFinite given;  // those of them that its operands held
};

struct Verdict {
  bool is_made;  // or else it came from the host
  ir::NonFinite kind;
  std::string text;
};

// None if the call has stored nothing that is sought.
std::optional<Verdict> examine(Evidence evidence);

}  // namespace freshet::runtime::nan
