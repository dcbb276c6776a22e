#include "runtime/memory/pool.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <utility>

#include "runtime/process/settings.h"
#include "support/numbers.h"

namespace freshet::runtime {
namespace {

constexpr uint64_t kMiB = 1 << 20;
constexpr uint64_t kGranule = 64;
constexpr uint64_t kFinelyRounded = 32 * kMiB;
constexpr uint64_t kFirstSlab = 4 * kMiB;
constexpr uint64_t kLargestSlab = 64 * kMiB;
constexpr uint64_t kSpareBytes = 192 * kMiB;   // beyond twice the live streams
constexpr uint64_t kMaxBusyBytes = 16 * kMiB;  // of one class, before an upload waits for one

constexpr uint64_t kWorthJoining = 16 * kMiB;
constexpr uint64_t kShortestRun = 16 * kSmallBytes;  // its last part may be wasted

// Sizes go up by a granule, then by an eighth of a power of two, and at last by a 64th.
uint64_t step_below(uint64_t bytes) {
  return std::max(kGranule, std::bit_floor(bytes - 1) / (bytes > kFinelyRounded ? 64 : 8));
}

template <class Visit>
void for_each_small_size(Visit&& visit) {
  for (uint64_t size = kGranule; size <= kSmallBytes; size = Pool::block_size(size + 1))
    visit(size);
}

}  // namespace

Pool::Pool(backend::Device& device, backend::Place place, Timeline& timeline, Ledger& ledger)
    : device_(device),
      place_(place),
      timeline_(timeline),
      ledger_(ledger),
      max_allocation_(device.traits().max_allocation),
      max_bytes_(place == backend::Place::Device ? memory_limit() : UINT64_MAX) {
  // Without raw pointers a batch can only reach into one slab for each operand.
  const bool is_batched_by_slab =
      place == backend::Place::Device && !device.traits().has_raw_pointers;
  next_slab_bytes_ = is_batched_by_slab ? kLargestSlab : kFirstSlab;
}

uint64_t Pool::block_size(uint64_t bytes) {
  const uint64_t step = step_below(bytes);
  return (bytes + step - 1) & -step;
}

Ring<Block>& Pool::free_list(uint64_t size) {
  if (size > kSmallBytes) return large_[size];
  const int step_bits = std::countr_zero(step_below(size));
  return small_[8 * (step_bits - std::countr_zero(kGranule)) + (size >> step_bits) - 1];
}

// Rounding up must not make a block too large for the device. A rank's part with its halo tends to
// be just over a round size.
uint64_t Pool::size_for(uint64_t bytes) const {
  if (bytes > kSmallBytes && ledger_.ranks > 1 && place_ == backend::Place::Device)
    return std::min(round_up(bytes, std::bit_floor(bytes) / 64), std::max(bytes, max_allocation_));
  return std::min(block_size(bytes), std::max(bytes, max_allocation_));
}

Address Pool::take(uint64_t bytes) {
  const uint64_t size = size_for(bytes);
  Ring<Block>& free = free_list(size);
  return free.empty() ? fresh(size) : free.pop().address;
}

Block Pool::take_for_upload(uint64_t bytes) {
  const uint64_t size = size_for(bytes);
  Ring<Block>& free = free_list(size);
  if (free.empty()) return {fresh(size)};
  const Epoch used = free.front().used;
  if (used < timeline_.now() && timeline_.poll(used)) return free.pop();
  if (size > kSmallBytes) {
    const bool has_room = allocated_bytes_ + size <= 2 * ledger_.own_bytes() + kSpareBytes;
    if (free.size() >= 2 || !has_room) return free.pop();
  } else if (free.size() * size >= kMaxBusyBytes) {
    timeline_.wait(used);
    return free.pop();
  }
  try {
    return {fresh(size)};
  } catch (const backend::OutOfMemory&) {
    if (free.empty()) throw;
    timeline_.wait(used);
    return free.pop();
  }
}

std::optional<Address> Pool::take_idle(uint64_t bytes) {
  constexpr size_t kMaxBusyBlocks = 64;
  const uint64_t size = size_for(bytes);
  Ring<Block>& free = free_list(size);
  if (!free.empty() && timeline_.is_done(free.front().used)) return free.pop().address;
  return free.size() < kMaxBusyBlocks ? std::optional(fresh(size)) : std::nullopt;
}

void Pool::give(const Block& block, uint64_t bytes) { free_list(size_for(bytes)).push(block); }

Address Pool::fresh(uint64_t size) {
  if (size > kSmallBytes) return {allocate(size)};
  if (!runs_.empty() && runs_.back().bytes < size) {
    slabs_.at(runs_.back().first.buffer).wasted += runs_.back().bytes;
    runs_.pop_back();
  }
  if (runs_.empty()) join_free_blocks();
  if (runs_.empty()) add_slab();
  Run& run = runs_.back();
  run.bytes -= size;
  return std::exchange(run.first, run.first + size);
}

void Pool::add_slab() {
  const auto add = [&](uint64_t bytes) {
    backend::Buffer* slab = allocate(bytes);
    slabs_.emplace(slab, Slab{bytes});
    runs_.push_back({{slab}, bytes});
  };
  try {
    add(round_up(next_slab_bytes_ / ledger_.ranks, kShortestRun));
    next_slab_bytes_ = std::min(2 * next_slab_bytes_, kLargestSlab);
  } catch (const backend::OutOfMemory&) {
    add(kShortestRun);
  }
}

// Lets what one size class has freed serve the others, before another slab is taken.
void Pool::join_free_blocks() {
  std::vector<Run> blocks;
  uint64_t free_bytes = 0;
  for_each_small_size([&](uint64_t size) { free_bytes += free_list(size).size() * size; });
  if (free_bytes < kWorthJoining) return;
  timeline_.wait_for_queued(timeline_.now());
  for_each_small_size([&](uint64_t size) {
    for (Ring<Block>& free = free_list(size); !free.empty();) {
      blocks.push_back({free.pop().address, size});
    }
  });
  std::ranges::sort(blocks, {}, [](const Run& block) {
    return std::pair(block.first.buffer, block.first.offset);
  });
  for (size_t begin = 0, end = 0; begin < blocks.size(); begin = end) {
    Run run = blocks[end++];
    for (; end < blocks.size() && blocks[end].first == run.first + run.bytes; end++)
      run.bytes += blocks[end].bytes;
    if (run.bytes >= kShortestRun) {
      runs_.push_back(run);
      continue;
    }
    for (size_t i = begin; i < end; i++) give({blocks[i].first}, blocks[i].bytes);
  }
}

void Pool::release_empty_slabs() {
  std::unordered_map<backend::Buffer*, uint64_t> unused;
  for (const auto& [buffer, slab] : slabs_) unused[buffer] = slab.wasted;
  for (const Run& run : runs_) unused[run.first.buffer] += run.bytes;
  for_each_small_size([&](uint64_t size) {
    const Ring<Block>& free = free_list(size);
    for (size_t i = 0; i < free.size(); i++) unused[free[i].address.buffer] += size;
  });
  std::erase_if(unused,
                [&](const auto& each) { return each.second < slabs_.at(each.first).bytes; });
  if (unused.empty()) return;

  timeline_.wait_for_queued(timeline_.now());
  std::erase_if(runs_, [&](const Run& run) { return unused.contains(run.first.buffer); });
  for_each_small_size([&](uint64_t size) {
    Ring<Block>& free = free_list(size);
    for (size_t left = free.size(); left > 0; left--) {
      if (const Block block = free.pop(); !unused.contains(block.address.buffer)) free.push(block);
    }
  });
  for (const auto& [buffer, bytes] : unused) {
    slabs_.erase(buffer);
    buffers_.erase(buffer);
    allocated_bytes_ -= bytes;
  }
}

bool Pool::release_unused() {
  const uint64_t before = allocated_bytes_;
  shrink_to(0);
  release_empty_slabs();
  return allocated_bytes_ < before;
}

std::unique_ptr<backend::Buffer> Pool::request(uint64_t size) {
  if (size > max_bytes_ - allocated_bytes_) {
    throw backend::OutOfMemory(
        fmt::format("FRESHET_MEMORY_MB leaves no room for {} more bytes", size));
  }
  return device_.allocate(size, place_);
}

backend::Buffer* Pool::allocate(uint64_t size) {
  const uint64_t allowance = 2 * ledger_.own_bytes() + kSpareBytes;
  shrink_to(allowance - std::min(allowance, size));
  std::unique_ptr<backend::Buffer> buffer;
  try {
    buffer = request(size);
  } catch (const backend::OutOfMemory&) {
    release_unused();
    buffer = request(size);
  }
  allocated_bytes_ += size;
  Stats& stats = ledger_.stats;
  stats.device_allocations++;
  if (place_ == backend::Place::Device) {
    stats.peak_device_bytes = std::max(stats.peak_device_bytes, allocated_bytes_);
  }
  backend::Buffer* key = buffer.get();
  buffers_.emplace(key, std::move(buffer));
  return key;
}

// Frees unused buffers, largest first, until no more than this is allocated or none is left.
void Pool::shrink_to(uint64_t bytes) {
  for (auto entry = large_.rbegin(); entry != large_.rend() && allocated_bytes_ > bytes; ++entry) {
    auto& [size, free] = *entry;
    while (!free.empty() && allocated_bytes_ > bytes) {
      timeline_.wait_for_queued(free.front().used);
      buffers_.erase(free.pop().address.buffer);
      allocated_bytes_ -= size;
    }
  }
}

}  // namespace freshet::runtime
