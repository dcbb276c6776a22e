#pragma once

#include "backend/exchange.h"
#include "backend/host/queue.h"

namespace freshet::backend::host {

// The other library works on the calling thread, so it is enough to wait before it starts.
class HostExchange final : public Exchange {
 public:
  explicit HostExchange(Queue& queue) : queue_(queue) {}

  std::unique_ptr<Buffer> adopt(void* memory, uint64_t /*bytes*/) override {
    auto buffer = std::make_unique<Buffer>();
    const uint64_t skipped = reinterpret_cast<uintptr_t>(memory) % kBufferAlignment;
    buffer->host = static_cast<std::byte*>(memory) - skipped;
    buffer->address = reinterpret_cast<uintptr_t>(buffer->host);
    return buffer;
  }
  void precede(void* /*queue*/) override { queue_.wait(queue_.end()); }
  void follow(void* /*queue*/) override {}

 private:
  Queue& queue_;
};

}  // namespace freshet::backend::host
