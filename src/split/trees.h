// A device's tree of a reduction (docs/architecture.md), restated as passes over a line of partial
// results. Each rank takes its own elements through the first passes, and all of them finish alike.
// So the bits are those of one process, whatever the number of ranks.
//
//   rank 0: a b c d    near    rank 0: abcd    far
//   rank 1: e f g h     ->     rank 1: efgh     ->    both: (abcd)(efgh)
#pragma once

#include <optional>
#include <vector>

#include "ir/kernel.h"
#include "ir/shape.h"

namespace freshet::split {

enum class TreeKind : uint8_t { Cpu, Gpu, Interpreter };

// Folds each `fan` elements that are `stride` apart into one. Where a run ends there may be fewer.
struct Pass {
  uint64_t run = 0;  // 0 is the whole line
  uint64_t stride = 1;
  uint32_t fan = 1;
  bool is_pairwise = false;  // otherwise from left to right

  // How many it makes of so many.
  uint64_t results(uint64_t count) const;
};

struct Tree {
  std::vector<Pass> near;  // these fold nothing across a multiple of the grain
  uint64_t grain = 1;      // in instances
  std::vector<Pass> far;   // at least one

  uint64_t near_results(uint64_t count) const;
};

// For a reduction that folds all of the slowest axis. Nothing if the tree is not known.
std::optional<Tree> tree_of(TreeKind kind, const ir::Kernel& kernel, const ir::Shape& space,
                            const ir::Shape& target);
// For so many partial results of each of the target's elements, where order makes no difference.
std::vector<Pass> any_passes(uint64_t partials, uint64_t targets);

// What the code of a pass depends on.
struct PassForm {
  uint32_t most;  // of the fan
  bool has_lanes;
  bool is_pairwise;

  static PassForm of(const Pass& pass);
  auto operator<=>(const PassForm&) const = default;
};

struct PassScalar {
  int32_t first;  // of the line that it is given
  int32_t run;
  int32_t stride;
  int32_t fan;
};

// For a line of so many elements. The results are in order, perhaps with some to spare at the end.
ir::Shape space_of(const Pass& pass, uint64_t count);

// Whether the combination needs nothing but its operands and the kernel's scalars.
bool folds_alone(const ir::Kernel& kernel);
// It takes the kernel's scalars and then a PassScalar, a line to gather from, and an output.
ir::Kernel pass_kernel(const ir::Kernel& kernel, const PassForm& form);

}  // namespace freshet::split
