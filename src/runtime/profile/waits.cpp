#include "runtime/profile/waits.h"

#include <fmt/format.h>

#include <algorithm>
#include <string_view>
#include <utility>

namespace freshet::runtime::profile {
namespace {

constexpr uint32_t kFewestWaitsOfALoop = 8;
constexpr size_t kMaxRememberedConstants = 1 << 16;

}  // namespace

void Waits::note_wait(const graph::Routine& reduction) {
  const std::map<std::string, uint64_t> reruns = std::exchange(reruns_, {});
  if (Advice* const advice = std::exchange(advice_, nullptr)) {
    const std::lock_guard lock(record_.mutex);
    for (const auto& [kernel, count] : reruns) advice->reruns[title_of(kernel)] += count;
  }
  Visit* const visit = Visit::current();
  if (visit == nullptr || is_own_kernel(reduction.name)) return;
  awaited_ = &reduction;
  site_ = visit->site();
}

void Waits::note_call(const graph::Routine& routine, std::span<const std::byte> scalars) {
  if (awaited_ == nullptr || scalars.empty() || is_own_kernel(routine.name)) return;
  if (constants_.size() == kMaxRememberedConstants) constants_.clear();
  const std::string_view bytes(reinterpret_cast<const char*>(scalars.data()), scalars.size());
  const bool are_new = constants_.insert(std::hash<std::string_view>()(bytes) + routine.id).second;
  uint32_t& times = times_[{awaited_->id, routine.id}];
  // A known loop that solves the same problem again still waits.
  if (!are_new && times < kFewestWaitsOfALoop) return;
  const graph::Routine& reduction = *std::exchange(awaited_, nullptr);
  times = std::min(times + 1, kFewestWaitsOfALoop);
  if (times < kFewestWaitsOfALoop) return;
  const std::lock_guard lock(record_.mutex);
  const std::string key = fmt::format("wait {} {} {}", site_.number, reduction.id, routine.id);
  advice_ = &record_.advise(key, 0, [&] {
    return Advice{.site = site_,
                  .text = fmt::format("the host waits for '{}', and then gives '{}' new constants",
                                      written_name(reduction.name), written_name(routine.name)),
                  .cure =
                      "If they come from that result, make its variable a freshet::Scalar, which "
                      "spares the wait.",
                  .loss = Loss::Wait,
                  .kernels = {title_of(routine.name)}};
  });
}

}  // namespace freshet::runtime::profile
