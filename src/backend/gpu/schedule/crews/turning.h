// Transposes. A gather that runs down a column as its instances go along a row is loaded by the
// group in the other direction, and turned in shared memory.
//
//   b = 2 * a[x][y]      =>      tile[j][i] = a[x0 + j][y0 + i], with lanes along i
//                                b = 2 * tile[x - x0][y - y0]
#pragma once

#include "backend/gpu/schedule/crews/survey.h"
#include "backend/gpu/schedule/thread_kernel.h"

namespace freshet::backend::gpu::schedule::crews {

// A tile spans x and one other axis. That travels in Strategy::blocking, and the side of the tile
// in Strategy::instances.
struct Turn {
  uint32_t axis;
  uint32_t side;
};

// It must be that `can_jam(kernel)`.
std::optional<Turn> turn_of(const ir::Kernel& kernel, const Limits& limits);

// The variant is narrow.
ThreadKernel turned_threads(const ir::Kernel& kernel, const Variant& variant, const Limits& limits);
Geometry turned_geometry(const Step& step, const Variant& variant);

}  // namespace freshet::backend::gpu::schedule::crews
