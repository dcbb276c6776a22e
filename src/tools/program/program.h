// Programs, built once and kept in the cache folder.
//
// A command line, its working folder and the toolchain choose an entry. The entry's manifest lists
// every file that went into the program, and the program itself; so a half-replaced entry is
// simply out of date, and any number of processes may build at once.
#pragma once

#include <string>
#include <vector>

#include "tools/program/compile.h"

namespace freshet::tools {

// Replaces this process with the program.
[[noreturn]] void run_program(const Recipe& recipe, const std::vector<std::string>& arguments);

// Only builds it, so that the processes that will run it find it in the cache.
void build_program(const Recipe& recipe);

void save_program(const Recipe& recipe, const std::string& output);

}  // namespace freshet::tools
