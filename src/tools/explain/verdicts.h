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

std::string fusion_verdict(const Example& example);
// `length` is how many steps the model GPU would take in one pass.
std::string sweep_verdict(const Example& example, size_t length);

}  // namespace freshet::tools
