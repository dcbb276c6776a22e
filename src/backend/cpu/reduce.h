// Reductions. The kernel's body turns runs of instances into partial results with SIMD code, and
// a scalar function folds those.
//
// The tree is laid over the instances' row-major numbers, and follows from the extents, the
// element's size and commutativity alone. So the body, the operands' strides, the gang's size and
// the threads have no say in the bits.
#pragma once

#include "backend/cpu/team.h"

namespace freshet::backend::cpu {

// The instances that count. `box` is where the scalars have them, unless all do.
ir::Box counted_box(std::optional<uint32_t> box, const plan::Step& step);

// The bytes of partial results that the team's leader will need, if that is more than it keeps
// between steps; otherwise 0.
uint64_t large_partials(const Executable& executable, const plan::Step& step);

void run_reduction(const Executable& executable, const plan::Step& step, const Team& team);

// A total in two steps, for a caller that has its instances at hand only piece by piece.

// Each part is a run of instances that has a partial result of its own.
struct TotalParts {
  uint64_t leaf = 1;
  uint64_t length = 1;
};

TotalParts parts_of_total(const Blueprint& blueprint, uint64_t instances);

// Room for this many partial results and their fold.
uint64_t partial_bytes(uint64_t count, uint64_t size);

// The run starts with a part, and only the total's last part may be short.
void fold_parts(const Executable& executable, const plan::Step& step, Runner& runner,
                const TotalParts& parts, const InstanceRun& run, std::byte* partials);
void finish_total(const Executable& executable, const plan::Step& step, Runner& runner,
                  std::byte* partials, uint64_t count);

}  // namespace freshet::backend::cpu
