#pragma once

#include "backend/device.h"

namespace freshet::runtime {

// Queues a copy between two boxes of the same extents, in as few pieces as their strides allow.
void copy_box(backend::Device& device, const plan::Operand& to, const plan::Operand& from,
              uint32_t element_bytes);

}  // namespace freshet::runtime
