// Buffers in the host's own memory, and moving their bytes.
#pragma once

#include "backend/device.h"

namespace freshet::backend::host {

// Pages are taken from the system when first touched. Throws OutOfMemory.
std::unique_ptr<Buffer> allocate_pages(uint64_t bytes);

inline std::byte* pointer_to(Address address) {
  return address.buffer == nullptr ? nullptr : address.buffer->host + address.offset;
}

// These share large jobs among at most `threads` threads, and return when done.
void copy_bytes(void* to, const void* from, uint64_t bytes, uint32_t threads);
void zero_bytes(void* to, uint64_t bytes, uint32_t threads);
void copy_rows(const Rows& rows, uint32_t threads);

}  // namespace freshet::backend::host
