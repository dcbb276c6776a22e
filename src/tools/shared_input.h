// Gives all of the standard input to each of several processes. MPICH's launcher cannot, and Open
// MPI's stalls on a large one.
#pragma once

#include <string>
#include <vector>

namespace freshet::tools {

// Hands this process's standard input over to a process that copies it into so many pipes. Returns
// a path for each, which any descendant can open while this process lives, even after an exec.
// Whatever one reader has yet to take is kept in memory, so none waits for another.
std::vector<std::string> share_input(unsigned readers);

}  // namespace freshet::tools
