#include "runtime/execute/box_copy.h"

namespace freshet::runtime {

void copy_box(backend::Device& device, const plan::Operand& to, const plan::Operand& from,
              uint32_t element_bytes) {
  if (to.is_contiguous() && from.is_contiguous()) {
    return device.copy({{to.first, from.first, to.shape.count() * element_bytes}});
  }
  const plan::Extents& extents = to.shape.extents;
  for (uint64_t w = 0; w < extents[3]; w++) {
    for (uint64_t z = 0; z < extents[2]; z++) {
      const auto plane = [&](const plan::Operand& box) {
        return box.first + (w * box.stride(3) + z * box.stride(2)) * element_bytes;
      };
      device.copy({.first = {plane(to), plane(from), uint64_t{extents[0]} * element_bytes},
                   .count = extents[1],
                   .to_pitch = to.stride(1) * element_bytes,
                   .from_pitch = from.stride(1) * element_bytes});
    }
  }
}

}  // namespace freshet::runtime
