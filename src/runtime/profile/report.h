#pragma once

#include <string>

#include "runtime/profile/record.h"

namespace freshet::runtime::profile {

// The text for the user. `origin` is when the program started.
std::string report_of(const Record& record, int64_t origin);

}  // namespace freshet::runtime::profile
