// What the host compiler predefines, and the constants of the system headers that are never read.
#pragma once

#include <string_view>

namespace freshet::lang {

// A #define on each line.
std::string_view predefined_text();

bool is_predefined(std::string_view name);

}  // namespace freshet::lang
