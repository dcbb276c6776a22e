#pragma once

#include <string>

#include "runtime/profile/advice.h"

namespace freshet::runtime::profile {

// The text for the user. `origin` is when the program started.
std::string report_of(const Record& record, int64_t origin, Detail detail);

}  // namespace freshet::runtime::profile
