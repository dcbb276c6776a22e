#pragma once

#include <cstdint>

namespace freshet::runtime::profile {

// Why a merged kernel was not there when its calls were due.
enum class Absence : uint8_t { NotWorthIt, Compiling, Failed };

}  // namespace freshet::runtime::profile
