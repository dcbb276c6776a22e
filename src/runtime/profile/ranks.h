#pragma once

#include <string>

#include "runtime/memory/ledger.h"

namespace freshet::runtime::profile {

// The calls that took the general way on ranks, with their bytes. Empty if none did.
std::string ranks_section(const Ledger& ledger);

}  // namespace freshet::runtime::profile
