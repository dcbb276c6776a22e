// Starting other programs. No shell is involved, so any path or argument is safe.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace freshet::tools {

// The path of a program, then its arguments.
using Command = std::vector<std::string>;

// Looks along PATH unless the name has a slash.
std::optional<std::string> find_program(const std::string& name);

// Runs as many at once as there are cores, with their output on standard error. Returns whether
// all succeeded.
bool run_commands(const std::vector<Command>& commands);

// Replaces this process with the program in an open file. `command[0]` is only its name.
[[noreturn]] void become(int program, const Command& command);

}  // namespace freshet::tools
