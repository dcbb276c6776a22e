// What mpiexec or srun has told this process, before MPI has started.
#pragma once

#include <cstdint>

namespace freshet::runtime {

// How many processes it started. Without a launcher that is 1.
uint32_t launched_processes();

// Whether this process only inherited the launcher's variables. Of those that have them, the rank
// is the outermost that has loaded Freshet, so scripts and debuggers may come before it.
bool descends_from_a_rank();

}  // namespace freshet::runtime
