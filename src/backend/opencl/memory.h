// A context and its buffers.
#pragma once

#include <memory>

#include "backend/opencl/api.h"

namespace freshet::backend::opencl {

struct Context {
  explicit Context(cl_device_id id);

  Owned<cl_command_queue> make_queue(cl_command_queue_properties properties = 0) const;

  cl_device_id device;
  Owned<cl_context> handle;
  // For preparing new buffers, which must not wait for running kernels.
  Owned<cl_command_queue> errands;
};

using SharedContext = std::shared_ptr<const Context>;
using Event = std::shared_ptr<std::remove_pointer_t<cl_event>>;

// A command, and the queue that it was given to.
struct Use {
  cl_command_queue queue = nullptr;
  Event event;
};

// Place::Host is a buffer that stays mapped, because that is how drivers hand out pinned memory.
// Commands may not name a mapped buffer, so they are given its host pointer instead.
class Memory final : public Buffer {
 public:
  Memory(SharedContext context, uint64_t bytes, Place place);
  Memory(const Memory&) = delete;
  Memory& operator=(const Memory&) = delete;
  ~Memory() override;

  cl_mem handle() const { return handle_.get(); }

  Use last_use;  // kept by the Queue

 private:
  SharedContext context_;
  Owned<cl_mem> handle_;
  void* mapping_ = nullptr;
};

inline Memory& memory_of(Address address) { return static_cast<Memory&>(*address.buffer); }

// Null unless the address is in Place::Host.
inline std::byte* host_pointer(Address address) {
  return address.buffer->host != nullptr ? address.buffer->host + address.offset : nullptr;
}

}  // namespace freshet::backend::opencl
