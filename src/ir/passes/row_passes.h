// Cuts a kernel with Folds into ordinary maps and reductions over a box of whole rows, which hand
// their results on in more operands.
//
//   %1 = fold (read @0)                 reduce:  read @0, into @3
//   %2 = exp (read @0 - %1)      ->     map:     write @5 (exp (read @0 - gather @3))
//   %3 = fold %2                        reduce:  read @5, into @4
//   write @1 (%2 / %3)                  map:     write @1 (read @5 / gather @4)
#pragma once

#include <optional>

#include "ir/resize.h"
#include "ir/shape.h"

namespace freshet::ir {

// The passes take this after the kernel's own scalars.
struct RowPlace {
  Extents origin;  // of the box
  Extents row;
  Extents space;  // of which the box is a part
};

struct RowPass {
  enum class Kind : uint8_t {
    Holds,    // a map that makes what later passes take
    Fold,     // a reduction
    Outputs,  // the map that writes the kernel's Outputs
    Targets,  // a map with an instance for each row
  };

  Kind kind;
  Kernel code;
};

struct RowPasses {
  std::vector<RowPass> passes;  // in order
  // By binding: the kernel's own, and then Targets for what a row shares and Outputs for what is
  // held.
  std::vector<Param> operands;
};

// `reach` says how an instance finds its row along each axis. Without it, each added Target is
// followed by an Input, in which the caller repeats it for every instance.
RowPasses row_passes(const Kernel& kernel,
                     std::optional<std::array<AxisMap::Kind, kMaxRank>> reach);

}  // namespace freshet::ir
