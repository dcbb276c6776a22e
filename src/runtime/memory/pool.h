// The memory of one place, recycled by size class. Small blocks are cut from shared slabs, which
// are kept until memory runs out; large ones are buffers of their own, which are given back under
// pressure.
#pragma once

#include <array>
#include <map>
#include <memory>
#include <optional>
#include <unordered_map>
#include <vector>

#include "backend/device.h"
#include "runtime/memory/ledger.h"
#include "runtime/memory/ring.h"
#include "runtime/memory/timeline.h"

namespace freshet::runtime {

using backend::Address;

inline constexpr uint64_t kSmallBytes = 64 << 10;

struct Block {
  Address address;
  Epoch used = 0;  // no later work touches it
};

class Pool {
 public:
  Pool(backend::Device& device, backend::Place place, Timeline& timeline, Ledger& ledger);

  // The size of the block that holds this many bytes.
  static uint64_t block_size(uint64_t bytes);

  // For the device's queue, which is ordered after the block's last use. Throws OutOfMemory.
  Address take(uint64_t bytes);
  // For the host to fill. A small block is always idle; a large one is, if memory allows.
  Block take_for_upload(uint64_t bytes);
  // The same for a small one, but it never waits or submits, and gives none if many are busy.
  std::optional<Address> take_idle(uint64_t bytes);
  void give(const Block& block, uint64_t bytes);
  // Gives back every buffer that holds nothing. False if there was none.
  bool release_unused();

 private:
  static constexpr size_t kSmallClasses = 64;

  struct Run {
    Address first;
    uint64_t bytes;
  };

  struct Slab {
    uint64_t bytes;
    uint64_t wasted = 0;  // at the ends of runs
  };

  uint64_t size_for(uint64_t bytes) const;
  Ring<Block>& free_list(uint64_t size);
  Address fresh(uint64_t size);
  void add_slab();
  void join_free_blocks();
  void release_empty_slabs();
  backend::Buffer* allocate(uint64_t size);
  std::unique_ptr<backend::Buffer> request(uint64_t size);
  void shrink_to(uint64_t bytes);

  backend::Device& device_;
  backend::Place place_;
  Timeline& timeline_;
  Ledger& ledger_;
  uint64_t max_allocation_;
  uint64_t max_bytes_;
  std::array<Ring<Block>, kSmallClasses> small_;
  std::map<uint64_t, Ring<Block>> large_;
  std::unordered_map<backend::Buffer*, std::unique_ptr<backend::Buffer>> buffers_;
  uint64_t allocated_bytes_ = 0;
  std::unordered_map<backend::Buffer*, Slab> slabs_;
  std::vector<Run> runs_;  // parts of slabs that no size class has claimed
  uint64_t next_slab_bytes_;
};

}  // namespace freshet::runtime
