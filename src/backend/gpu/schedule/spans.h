// Finds the gathers and scatters of an instance kernel that can reach memory together.
//
//   a[4 * i + 1], a[(i + 1) * 4 - 1], a[4 * i]      one span, with offsets 1, 3 and 0, and period 4
#pragma once

#include <unordered_map>
#include <vector>

#include "ir/kernel.h"

namespace freshet::backend::gpu::schedule {

// Accesses of one block to one row of a parameter, at constant distances from each other. They are
// the fields of one element, unless the kernel has a group size.
struct Span {
  struct Member {
    const ir::Instr* access;
    uint32_t offset;  // in elements, from the lowest of the span
  };

  std::vector<Member> members;  // in program order
  uint32_t last_offset = 0;
  // The lowest index is `phase` more than a multiple of `period`, a power of two.
  uint32_t period = 1;
  uint32_t phase = 0;
};

// Each span is under the member that makes the accesses for all: the first gather or the last
// scatter. A ScatterRead is alone in its span.
using Spans = std::unordered_map<const ir::Instr*, Span>;

Spans find_spans(const ir::Kernel& kernel);

}  // namespace freshet::backend::gpu::schedule
