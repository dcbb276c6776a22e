#include "backend/host/memory.h"

#include <fmt/format.h>
#include <sys/mman.h>

#include <algorithm>
#include <atomic>

#include "support/numbers.h"

namespace freshet::backend::host {
namespace {

constexpr uint64_t kHugePage = uint64_t{2} << 20;
constexpr uint64_t kLargestRequest = uint64_t{1} << 62;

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

}  // namespace

std::unique_ptr<Buffer> allocate_pages(uint64_t bytes) { return std::make_unique<Pages>(bytes); }

}  // namespace freshet::backend::host
