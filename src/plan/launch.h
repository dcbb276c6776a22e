// What the planner hands to a back end: code (Launch) apart from data (Step), so that code recurs.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "ir/kernel.h"
#include "ir/shape.h"

namespace freshet::backend {
class Buffer;
}

namespace freshet::plan {

using ir::Extents;
using ir::Shape;

// A byte in a back end's memory. Buffers themselves start on a 256-byte boundary.
struct Address {
  backend::Buffer* buffer = nullptr;
  uint64_t offset = 0;

  Address operator+(uint64_t bytes) const { return {buffer, offset + bytes}; }
  bool operator==(const Address&) const = default;
};

// A non-empty box of elements inside a row-major array.
struct Operand {
  Address first;  // null if the kernel neither reads nor writes the parameter
  Shape shape;
  // The enclosing array's extents along x, y and z.
  std::array<uint32_t, ir::kMaxRank - 1> enclosing;

  // Elements between neighbours along an axis.
  uint64_t stride(uint32_t axis) const {
    uint64_t elements = 1;
    for (uint32_t faster = 0; faster < axis; faster++) elements *= enclosing[faster];
    return elements;
  }

  bool is_contiguous() const;
};

// One run of one kernel over a non-empty space.
//
// Inputs and Outputs have the space's extents; the planner has turned resized inputs into Gathers,
// except for the interpreter. A Target's extents divide the space's. An Output may be exactly the
// memory of an Input; otherwise nothing that is written overlaps another operand.
struct Step {
  uint32_t kernel = 0;  // in Launch::kernels
  Shape space;
  const Operand* operands = nullptr;  // by ir::Param::binding
  const std::byte* scalars = nullptr;
};

using Steps = std::span<const Step>;

enum class LaunchKind : uint8_t {
  Map,    // one step of one kernel, which may end in a reduction
  Batch,  // many small, independent steps of any of the kernels, with the bits that Map would give
  Chain,  // the same, but each step follows the last and sees what it wrote
  // One step of one kernel with Neighbours, over a space of rank 3 or less with extents under 2^31.
  // It has no Scatter, so instances may be repeated, though totals (total_sweeps.h) count each
  // once. Its Outputs are contiguous and wholly overwritten, and overlap only what stays in place.
  Sweep,
  Group,  // one step of one kernel with a group size
  Rows,   // one step of one kernel with Folds (ir/passes/rows.h)
};

struct Launch {
  LaunchKind kind = LaunchKind::Map;
  std::vector<std::shared_ptr<const ir::Kernel>> kernels;
};

// The largest space that a step of a batch may have.
inline constexpr uint64_t kMaxBatchedInstances = 2048;

// What compiled code may assume about its steps. It holds no addresses, scalar values or extents,
// so that few variants exist. The default assumes nothing.
struct Variant {
  uint32_t rank = ir::kMaxRank;  // the space has extent 1 from this axis on
  bool contiguous = false;       // every Input and Output is one run of memory
  bool aligned = false;          // every operand starts on a 16-byte boundary
  bool rows_aligned = false;     // and so does each of their rows
  bool narrow = false;           // the space and every operand's reach are under 2^31 elements
  uint64_t congruent = 0;        // bit n: operand n has the space's extents
  uint64_t strategy = 0;         // the back end's own choice

  bool operator==(const Variant&) const = default;
};

// All that holds for this step. A back end drops the facts that it has no use for.
Variant facts_of(const ir::Kernel& kernel, const Step& step);

}  // namespace freshet::plan
