#include "backend/host/copier.h"

#include <algorithm>
#include <atomic>
#include <cstring>

#include "backend/host/memory.h"
#include "support/numbers.h"

namespace freshet::backend::host {
namespace {

// Enough that waking a thread costs little beside it.
constexpr uint64_t kBytesPerThread = uint64_t{4} << 20;
// More threads than this only queue for the memory bus.
constexpr uint64_t kMaxCopiers = 8;

}  // namespace

// Calls `work(first, count)` on equal shares of `items`, which come to `bytes` in all.
template <class Work>
void Copier::share(uint64_t items, uint64_t bytes, const Work& work) {
  const uint64_t shares =
      std::min({uint64_t{threads_}, kMaxCopiers, bytes / kBytesPerThread, items});
  if (shares <= 1) return work(0, items);
  const uint64_t each = divide_up(items, shares);
  std::atomic<uint64_t> next = 0;
  const auto job = [&](uint32_t /*member*/) {
    for (uint64_t first = 0; (first = next.fetch_add(each)) < items;) {
      work(first, std::min(each, items - first));
    }
  };
  const std::lock_guard lock(mutex_);
  workers_.run(shares, std::cref(job));
}

void Copier::copy(void* to, const void* from, uint64_t bytes) {
  if (bytes == 0) return;
  share(bytes, bytes, [=](uint64_t first, uint64_t count) {
    std::memcpy(static_cast<std::byte*>(to) + first, static_cast<const std::byte*>(from) + first,
                count);
  });
}

void Copier::copy(const Rows& rows) {
  std::byte* to = pointer_to(rows.first.to);
  const std::byte* from = pointer_to(rows.first.from);
  const uint64_t bytes = rows.first.bytes;
  if (rows.count == 1) return copy(to, from, bytes);
  share(rows.count, rows.count * bytes, [&](uint64_t first, uint64_t count) {
    for (uint64_t row = first; row < first + count; row++) {
      std::memcpy(to + row * rows.to_pitch, from + row * rows.from_pitch, bytes);
    }
  });
}

void Copier::zero(void* to, uint64_t bytes) {
  if (bytes == 0) return;
  share(bytes, bytes, [=](uint64_t first, uint64_t count) {
    std::memset(static_cast<std::byte*>(to) + first, 0, count);
  });
}

}  // namespace freshet::backend::host
