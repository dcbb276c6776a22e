#include "runtime/profile/waits.h"

#include <fmt/format.h>

#include <string_view>
#include <utility>

namespace freshet::runtime::profile {
namespace {

constexpr uint32_t kFewestWaitsOfALoop = 8;
constexpr size_t kMaxRememberedConstants = 1 << 16;

}  // namespace

void Waits::note_wait(const graph::Routine& reduction) {
  Visit* const visit = Visit::current();
  if (visit == nullptr || is_own_kernel(reduction.name)) return;
  awaited_ = &reduction;
  site_ = visit->site();
}

void Waits::note_call(const graph::Routine& routine, std::span<const std::byte> scalars) {
  if (awaited_ == nullptr || scalars.empty() || is_own_kernel(routine.name)) return;
  if (constants_.size() == kMaxRememberedConstants) constants_.clear();
  const std::string_view bytes(reinterpret_cast<const char*>(scalars.data()), scalars.size());
  if (!constants_.insert(std::hash<std::string_view>()(bytes) + routine.id).second) return;
  const graph::Routine& reduction = *std::exchange(awaited_, nullptr);
  uint32_t& times = times_[{reduction.id, routine.id}];
  if (++times < kFewestWaitsOfALoop) return;
  const std::lock_guard lock(record_.mutex);
  const std::string key = fmt::format("wait {} {} {}", site_.number, reduction.id, routine.id);
  record_.advise(key, 0, [&] {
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
