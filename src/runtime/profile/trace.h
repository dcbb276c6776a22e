#pragma once

#include <span>
#include <string>

#include "runtime/profile/record.h"

namespace freshet::runtime::profile {

// The timeline in Chrome's trace format, with a process for each device. Times count from `origin`.
std::string trace_of(std::span<const Record* const> records, int64_t origin);

}  // namespace freshet::runtime::profile
