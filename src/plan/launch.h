// What the planner hands to a back end: code (Launch) apart from data (Step), so that code recurs.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "ir/kernel.h"

namespace freshet::backend {
class Buffer;
}

namespace freshet::plan {

// x first. Axes beyond the rank have extent 1.
using Extents = std::array<uint32_t, ir::kMaxRank>;

struct Shape {
  Extents extents = {1, 1, 1, 1};
  uint32_t rank = 1;

  uint64_t count() const { return uint64_t{extents[0]} * extents[1] * extents[2] * extents[3]; }
  // Spelled out, since comparing the arrays calls memcmp and this is on every call's path.
  bool is_congruent(const Shape& other) const {
    return extents[0] == other.extents[0] && extents[1] == other.extents[1] &&
           extents[2] == other.extents[2] && extents[3] == other.extents[3];
  }
  bool operator==(const Shape& other) const { return rank == other.rank && is_congruent(other); }
};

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
  // One step of one kernel with Neighbours, over a space of rank 3 or less with extents under 2^31.
  // It has no Scatter and no reduction, so instances may be repeated. Its Outputs are contiguous,
  // wholly overwritten, and overlap no other operand.
  Sweep,
  Group,  // one step of one kernel with a group size
};

struct Launch {
  LaunchKind kind = LaunchKind::Map;
  std::vector<std::shared_ptr<const ir::Kernel>> kernels;
};

// One call of a run that could become a sweep.
struct SweepStage {
  // How many instances away it looks, along each axis.
  std::array<uint32_t, ir::kMaxRank> before = {};
  std::array<uint32_t, ir::kMaxRank> after = {};
  uint32_t neighbours = 0;     // its Neighbour instructions
  uint32_t stencil_bytes = 0;  // of each instance, read by its neighbours
  uint32_t private_bytes = 0;  // of each instance, read by it alone
  uint32_t written_bytes = 0;
  uint32_t cost = 0;  // of its arithmetic, in simple instructions, counting a loop's body once
  uint32_t double_cost = 0;  // the part of that in double precision
  bool has_loop = false;
  bool looks_diagonally = false;

  bool operator==(const SweepStage&) const = default;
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
