// The end of the process. Work that was never started is dropped, since nobody can observe it.
#pragma once

namespace freshet::runtime {

// Call after opening a device, so that this happens before its libraries are torn down.
void quiesce_at_exit();

}  // namespace freshet::runtime
