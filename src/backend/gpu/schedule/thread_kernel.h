// What the passes of this folder make: the code of one GPU thread, and how to call it.
#pragma once

#include <vector>

#include "backend/gpu/schedule/arguments.h"
#include "ir/kernel.h"

namespace freshet::backend::gpu::schedule {

inline bool accesses_array(ir::Op op) {
  return op == ir::Op::ArrayLoad || op == ir::Op::ArrayStore || op == ir::Op::ArrayAtomic;
}

// What a Buffer parameter points at.
struct Binding {
  enum class Kind : uint8_t {
    Operand,      // the first element of operand `operand`
    Partials,     // a fold's scratch: an element for each part of each target
    Posts,        // a total's scratch, where groups leave their results for the one that closes it
    Arrivals,     // a U32 for each tile, which is zero between launches
    Descriptors,  // the table of a batch or a copy
    Everything,   // address zero, on a device with raw pointers
    Storage,      // the start of the buffer that operand `operand` is in, for every step alike
  };
  enum class Memory : uint8_t {
    Changing,
    Polled,    // other groups change it while one waits. An aligned pair of words arrives whole
    Fixed,     // nothing changes what the kernel reads of it
    Constant,  // the same, and it is a small table in constant memory
  };

  Kind kind;
  uint32_t operand = 0;
  Memory memory = Memory::Changing;

  bool changes() const { return memory == Memory::Changing || memory == Memory::Polled; }
  bool operator==(const Binding&) const = default;
};

// What the emitter cannot read from the code. None of it changes a result.
struct Traits {
  uint32_t resident_groups = 0;  // that should share a compute unit's registers; 0 for any number
  bool has_ragged_loops = true;  // its loops over memory are for odd ends, and not worth unrolling
  bool instances_loop = false;   // the kernel as written has a loop
  bool is_unrolled = false;      // its loops over Shared arrays are, as far as pays
  bool has_large_partials = false;  // so its Private arrays are not meant for registers
};

// The parameters of `code` are a Buffer for each binding, in order, and then one Scalar with a
// field for each argument. Only axis 0 of the grid is used.
struct ThreadKernel {
  ir::Kernel code;
  std::vector<Binding> bindings;
  std::vector<Argument> arguments;
  uint32_t group_size = 1;
  Traits traits;

  const ir::Layout& argument_layout() const { return code.params.back().layout; }
  std::optional<size_t> argument_for(uint64_t Geometry::* figure) const {
    for (size_t i = 0; i < arguments.size(); i++) {
      if (arguments[i].quantity.figure == figure) return i;
    }
    return std::nullopt;
  }
};

}  // namespace freshet::backend::gpu::schedule
