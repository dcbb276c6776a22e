#include "backend/host/memory.h"

#include <fmt/format.h>
#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <system_error>
#include <thread>
#include <vector>

#include "support/numbers.h"

namespace freshet::backend::host {
namespace {

constexpr uint64_t kHugePage = uint64_t{2} << 20;
constexpr uint64_t kLargestRequest = uint64_t{1} << 62;

// Starting a thread costs about as much as copying a tenth of this.
constexpr uint64_t kBytesPerThread = uint64_t{4} << 20;
// More threads than this only queue for the memory bus.
constexpr uint64_t kMaxCopiers = 8;

// Streams that all began on a huge page's boundary would compete for the same cache sets.
uint64_t next_stagger() {
  constexpr uint64_t kStep = 4096 + 768;
  static std::atomic<uint32_t> turn = 0;
  return turn++ % 16 * kStep;
}

class Pages final : public Buffer {
 public:
  explicit Pages(uint64_t bytes) {
    const bool huge = bytes >= 2 * kHugePage;
    length_ = huge ? bytes + 2 * kHugePage : std::max<uint64_t>(bytes, 1);
    if (bytes < kLargestRequest) {
      mapping_ = mmap(nullptr, length_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    }
    if (mapping_ == MAP_FAILED) {
      throw OutOfMemory(fmt::format("the host has no room for {} more bytes", bytes));
    }
    host = static_cast<std::byte*>(mapping_);
    address = reinterpret_cast<uintptr_t>(host);
    if (huge) {
      madvise(mapping_, length_, MADV_HUGEPAGE);
      const uint64_t skipped = round_up(address, kHugePage) - address + next_stagger();
      host += skipped;
      address += skipped;
    }
  }
  Pages(const Pages&) = delete;
  Pages& operator=(const Pages&) = delete;
  ~Pages() override { munmap(mapping_, length_); }

 private:
  void* mapping_ = MAP_FAILED;
  uint64_t length_;
};

// Calls `work(first, count)` on equal shares of `items`, which come to `bytes` in all.
template <class Work>
void share(uint64_t items, uint64_t bytes, uint32_t threads, const Work& work) {
  const uint64_t shares =
      std::min({uint64_t{threads}, kMaxCopiers, bytes / kBytesPerThread, items});
  if (shares <= 1) return work(0, items);
  const uint64_t each = items / shares;
  std::vector<std::jthread> helpers;
  uint64_t first = 0;
  try {
    for (; helpers.size() + 1 < shares; first += each) helpers.emplace_back(work, first, each);
  } catch (const std::system_error&) {
    // The system has no more threads to give, so this one takes all that is left.
    return work(first, items - first);
  }
  work(first, items - first);
}

}  // namespace

std::unique_ptr<Buffer> allocate_pages(uint64_t bytes) { return std::make_unique<Pages>(bytes); }

void copy_bytes(void* to, const void* from, uint64_t bytes, uint32_t threads) {
  if (bytes == 0) return;
  share(bytes, bytes, threads, [=](uint64_t first, uint64_t count) {
    std::memcpy(static_cast<std::byte*>(to) + first, static_cast<const std::byte*>(from) + first,
                count);
  });
}

void zero_bytes(void* to, uint64_t bytes, uint32_t threads) {
  if (bytes == 0) return;
  share(bytes, bytes, threads, [=](uint64_t first, uint64_t count) {
    std::memset(static_cast<std::byte*>(to) + first, 0, count);
  });
}

void copy_rows(const Rows& rows, uint32_t threads) {
  std::byte* to = pointer_to(rows.first.to);
  const std::byte* from = pointer_to(rows.first.from);
  const uint64_t bytes = rows.first.bytes;
  if (rows.count == 1) return copy_bytes(to, from, bytes, threads);
  share(rows.count, rows.count * bytes, threads, [&](uint64_t first, uint64_t count) {
    for (uint64_t row = first; row < first + count; row++) {
      std::memcpy(to + row * rows.to_pitch, from + row * rows.from_pitch, bytes);
    }
  });
}

}  // namespace freshet::backend::host
