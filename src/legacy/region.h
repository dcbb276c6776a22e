// The boxes to which domainOffset and domainSize confine a call.
#pragma once

#include <optional>
#include <span>

#include "brook/detail/legacy.h"

namespace freshet::legacy {

using brook::detail::Argument;
using brook::detail::Kernel;
using brook::detail::Region;

// What was asked of this thread's next call of the kernel. It is then forgotten.
std::optional<Region> take_region(const Kernel& kernel);

// With no region, runs all instances.
void call_over(const std::optional<Region>& region, Kernel& kernel,
               std::span<const Argument> arguments);

}  // namespace freshet::legacy
