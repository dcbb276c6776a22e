#pragma once

#include <string>

namespace freshet::tools {

// Prints the devices of one back end, or of all if the name is empty. Returns the exit status: 1 if
// the named back end has no device.
int list_devices(const std::string& backend_name);

}  // namespace freshet::tools
