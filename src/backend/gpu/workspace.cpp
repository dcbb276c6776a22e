#include "backend/gpu/workspace.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "backend/gpu/schedule/geometry.h"

namespace freshet::backend::gpu {
namespace {

constexpr uint64_t kMinScratchBytes = 4096;
constexpr uint64_t kMinPageBytes = 1 << 20;
constexpr uint64_t kTableAlignment = 128;
constexpr size_t kMaxFullPages = 8;

}  // namespace

Address Scratch::reserve(uint64_t bytes) {
  if (bytes > bytes_) {
    const uint64_t size = std::bit_ceil(std::max(bytes, kMinScratchBytes));
    std::unique_ptr<Buffer> buffer = driver_.allocate(size, Place::Device);
    driver_.zero({buffer.get()}, size);
    buffers_.push_back(std::move(buffer));
    bytes_ = size;
  }
  return {buffers_.back().get()};
}

void Scratch::clear() {
  if (bytes_ > 0) driver_.zero({buffers_.back().get()}, bytes_);
}

void Transients::note_launch(std::span<const Address> buffers, const Mask& mask) {
  if (last_mask_ != nullptr) {
    *last_mask_ = 0;
    for (size_t i = 0; i < std::min<size_t>(last_buffers_.size(), schedule::kMaxTransients); i++) {
      if (std::ranges::count(buffers, last_buffers_[i]) == 0) *last_mask_ |= 1U << i;
    }
  }
  last_mask_ = mask;
  if (mask != nullptr) last_buffers_.assign(buffers.begin(), buffers.end());
}

std::byte* Tables::start(uint64_t bytes) {
  begin_ = (end_ + kTableAlignment - 1) / kTableAlignment * kTableAlignment;
  if (begin_ + bytes > page_.bytes) turn_page(bytes);
  end_ = begin_ + bytes;
  return page_.host->host + begin_;
}

Address Tables::publish(Order& order) {
  const Address on_host{page_.host.get(), begin_};
  if (!page_.device) return on_host;
  const Address on_device{page_.device.get(), begin_};
  driver_.copy({{on_device, on_host, end_ - begin_}});
  order = Order::After;
  return on_device;
}

void Tables::turn_page(uint64_t bytes) {
  if (page_.host) {
    page_.idle = driver_.queue().submit();
    full_.push_back(std::exchange(page_, {}));
  }
  begin_ = end_ = 0;
  if (full_.size() > kMaxFullPages) driver_.queue().wait(full_.front().idle);
  // Pages that have become too small are dropped on the way.
  for (; !full_.empty() && driver_.queue().has_reached(full_.front().idle); full_.pop_front()) {
    if (full_.front().bytes < bytes) continue;
    page_ = std::move(full_.front());
    return full_.pop_front();
  }
  Page page{.bytes = std::bit_ceil(std::max(bytes, kMinPageBytes))};
  page.host = driver_.allocate(page.bytes, Place::Host);
  if (driver_.host_memory() == HostMemory::Apart)
    page.device = driver_.allocate(page.bytes, Place::Device);
  page_ = std::move(page);
}

}  // namespace freshet::backend::gpu
