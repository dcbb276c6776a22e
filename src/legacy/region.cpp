#include "legacy/region.h"

#include <algorithm>
#include <utility>
#include <vector>

namespace freshet::legacy {
namespace {

struct PendingRegion {
  const Kernel* kernel;
  Region region;
};

// Null while there are none. A vector itself would be destroyed before the program's statics, whose
// destructors may still call kernels.
thread_local std::vector<PendingRegion>* regions = nullptr;

}  // namespace

std::optional<Region> take_region(const Kernel& kernel) {
  if (regions == nullptr) return std::nullopt;
  const auto pending = std::ranges::find(*regions, &kernel, &PendingRegion::kernel);
  if (pending == regions->end()) return std::nullopt;
  const Region region = pending->region;
  regions->erase(pending);
  if (regions->empty()) delete std::exchange(regions, nullptr);
  return region;
}

void call_over(const std::optional<Region>& region, Kernel& kernel,
               std::span<const Argument> arguments) {
  if (region) return brook::detail::call_over(*region, kernel, arguments.data(), arguments.size());
  brook::detail::call(kernel, arguments.data(), arguments.size());
}

}  // namespace freshet::legacy

namespace brook::detail {

Region& next_region(Kernel& kernel) {
  using namespace freshet::legacy;
  const Region so_far = take_region(kernel).value_or(Region{});
  if (regions == nullptr) regions = new std::vector<PendingRegion>;
  return regions->emplace_back(PendingRegion{&kernel, so_far}).region;
}

void call_in_region(Kernel& kernel, const Argument* arguments, size_t count) {
  freshet::legacy::call_over(freshet::legacy::take_region(kernel), kernel, {arguments, count});
}

}  // namespace brook::detail
