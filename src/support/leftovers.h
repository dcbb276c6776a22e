// Temporary files and folders whose names tell their owner, so that others can clear up after one
// that was killed.
#pragma once

#include <string>
#include <string_view>

namespace freshet {

// A name that starts with `prefix`, and that nothing else has had.
std::string temporary_name(std::string_view prefix);

// Removes what has such a name in `folder` and has outlived its process. What another machine or
// container owns must have lain untouched for a day.
void sweep_leftovers(const std::string& folder, std::string_view prefix);

}  // namespace freshet
