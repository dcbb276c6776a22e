// What the emitter and the host must agree on about one kernel. It depends on no step, so each
// kernel is compiled once.
#pragma once

#include <optional>
#include <vector>

#include "backend/cpu/row_loops.h"
#include "backend/cpu/target.h"
#include "ir/kernel.h"

namespace freshet::backend::cpu {

// An operand that is touched at the instance's own position.
struct Stream {
  uint32_t binding;
  uint32_t element_size;
  bool is_loaded;
  bool is_stored;
};

// An operand that is touched anywhere, or asked for its extents.
struct Table {
  uint32_t binding;
  uint32_t element_size;
};

// What an array that is not constant takes, for all of a gang.
uint64_t gang_bytes(const ir::Array& array, uint32_t lanes);

// Where a kernel's streams may be. Code that can reach memory prefetches them, and tests at each
// store whether to bypass the cache.
enum class Residence : uint8_t { Cache, Memory };

struct Blueprint {
  Blueprint(const ir::Kernel& kernel, const InstructionSet& instructions,
            Residence residence = Residence::Memory);

  // Whether a stream that is stored has the place of one that is loaded, itself included.
  template <class PlaceOf>
  bool stores_over_load(const PlaceOf& place_of) const {
    for (const Stream& output : streams) {
      if (!output.is_stored) continue;
      for (const Stream& input : streams) {
        if (input.is_loaded && place_of(input.binding) == place_of(output.binding)) return true;
      }
    }
    return false;
  }

  uint32_t lanes;   // in a gang; a power of two, and the group size if there is one
  uint32_t height;  // rows that a gang takes together, where a tile has that many left
  WalkedRows rows = WalkedRows::None;  // that its loops walk, unless it is jammed
  uint32_t operand_count;
  uint32_t scalar_bytes;
  std::vector<Stream> streams;  // a reduction's target is not among them
  std::vector<Table> tables;
  std::vector<Table> column_tables;  // those that loops walk down, alike for all rows (panels.h)
  std::optional<Stream> target;      // the first
  std::vector<Stream> targets;
  std::optional<uint32_t> box;  // where the scalars have that of the reduction
  bool reaches_memory;
  bool is_commutative = false;
  // Several runs of memory at once. Zen 3 gains a fifth by that, but Zen 5 loses a third.
  bool reads_abreast = false;
  bool uses_position = false;
  bool scatters = false;
  bool has_loops = false;

  // For each array that is not on the stack or constant, its place in Tile::arrays.
  std::vector<std::optional<uint64_t>> array_offsets;
  uint64_t array_bytes = 0;

  uint64_t cost;  // of one instance, in simple instructions
};

}  // namespace freshet::backend::cpu
