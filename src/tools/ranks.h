// `freshet run --ranks`: several copies of one program on this machine, under MPI's own launcher.
#pragma once

#include <string>
#include <vector>

#include "tools/program/compile.h"

namespace freshet::tools {

// Builds the program, and replaces this process with the launcher. `words` is the whole command
// line, which each rank runs again.
[[noreturn]] void run_on_ranks(const Recipe& recipe, unsigned ranks,
                               const std::vector<std::string>& words);

// If the launcher started this process as a rank, gives it its standard input and output, and the
// command line back as it was typed.
bool is_rank(int& argc, char**& argv);

}  // namespace freshet::tools
