// A reduction writes each byte of its result once. If that lies in host memory that was blank, the
// host can see it arrive, some microseconds before the device says that the launch is over. A
// result with a byte that looks blank is merely waited for as any other is.
#pragma once

#include <atomic>
#include <cstring>

#include "runtime/memory/value.h"

namespace freshet::runtime {

inline constexpr uint64_t kMaxPostedResultBytes = 16;
inline constexpr std::byte kBlankByte{0xa5};

// Its host memory must be idle, and `written` must be the epoch of its launch.
inline void blank_mailbox(Value& value) {
  std::memset(value.host.buffer->host + value.host.offset, static_cast<int>(kBlankByte),
              value.bytes);
  value.posted = value.written;
}

inline bool has_mailbox(const Value& value) {
  return value.is_on_host && value.posted == value.written && value.posted != 0;
}

inline bool has_mail(std::span<std::byte> mailbox) {
  for (std::byte& each : mailbox) {
    if (std::atomic_ref(each).load(std::memory_order_acquire) == kBlankByte) return false;
  }
  return true;
}

}  // namespace freshet::runtime
