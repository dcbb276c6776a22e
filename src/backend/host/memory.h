// Buffers in the host's own memory.
#pragma once

#include "backend/device.h"

namespace freshet::backend::host {

// Pages are taken from the system when first touched. Throws OutOfMemory.
std::unique_ptr<Buffer> allocate_pages(uint64_t bytes);

inline std::byte* pointer_to(Address address) {
  return address.buffer == nullptr ? nullptr : address.buffer->host + address.offset;
}

}  // namespace freshet::backend::host
