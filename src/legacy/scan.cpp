#include "legacy/scan.h"

#include "legacy/support.h"

namespace freshet::legacy {

void exclusive_sum(const brook::Stream<unsigned>& counts, const brook::Stream<unsigned>& offsets) {
  constexpr const char* kSource = R"(
    kernel uint before(uint a[][][][], uint distance) {
      int4 n = max(extents(a), 1), p = instance();
      uint i = ((p.w * n.z + p.z) * n.y + p.y) * n.x + p.x, j = i - distance, row = j / n.x;
      return i < distance ? 0 : a[row / n.y / n.z][row / n.y % n.z][row % n.y][j % n.x];
    }
    kernel void shift(uint a[][][][], out uint r<>) { r = before(a, 1); }
    kernel void step(uint a[][][][], uint distance, out uint r<>) { r += before(a, distance); })";
  call(kernel_from(kSource, "shift", brook::detail::kDefaultFloat), counts, offsets);
  Kernel& step = kernel_from(kSource, "step", brook::detail::kDefaultFloat);
  for (size_t distance = 1; distance < counts.size(); distance *= 2) {
    call(step, offsets, static_cast<unsigned>(distance), offsets);
  }
}

}  // namespace freshet::legacy
