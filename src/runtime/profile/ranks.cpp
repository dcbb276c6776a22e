#include "runtime/profile/ranks.h"

#include <algorithm>
#include <functional>
#include <vector>

#include "runtime/process/failures.h"
#include "runtime/profile/figures.h"

namespace freshet::runtime::profile {

std::string ranks_section(const Ledger& ledger) {
  if (ledger.ranks == 1 || ledger.detours.empty()) return {};
  std::string text = fmt::format("\nOn rank {} of {}, these moved more than halos:\n",
                                 own_rank.load(), ledger.ranks);
  std::vector<std::pair<Detours::key_type, DetourTotal>> detours(ledger.detours.begin(),
                                                                 ledger.detours.end());
  std::ranges::stable_sort(detours, std::greater(), [](const auto& each) {
    return each.second.bytes_sent + each.second.bytes_received;
  });
  for (const auto& [cause, total] : detours) {
    text += fmt::format("  {}: {} sent and {} received in {} exchange{}, since {}\n", cause.first,
                        size_of(total.bytes_sent), size_of(total.bytes_received), total.exchanges,
                        total.exchanges == 1 ? "" : "s", cause.second);
  }
  return text;
}

}  // namespace freshet::runtime::profile
