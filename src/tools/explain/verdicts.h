// What `explain` says of a kernel's parameters, and of what the planner can do with it.
#pragma once

#include <string>
#include <vector>

#include "tools/explain/example.h"

namespace freshet::tools {

// One line or more: how instances reach it.
std::vector<std::string> access_of(const Example& example, uint32_t slot);
// Where a GPU keeps it.
std::string home_of(const Example& example, uint32_t slot);

// These ask the planner: for the model GPU, and about sweeps for this machine's processor too.
std::string fusion_verdict(const Example& example);
std::string sweep_verdict(const Example& example);

}  // namespace freshet::tools
