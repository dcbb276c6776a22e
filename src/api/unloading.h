#pragma once

namespace freshet::runtime {

// Frees the kernels of the modules that nobody holds any more, and their compiled code, once there
// are enough of them. It then waits for every device, and other kernels are loaded from the disk
// cache again. No lock may be held.
void unload_unused_modules();

}  // namespace freshet::runtime
