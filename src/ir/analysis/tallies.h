// Finds the scatters that a kernel only adds to, or only folds into in some other way that
// commutes. Nobody in the launch sees their elements, so any set of instances may work on a copy
// that starts from the identity, and fold that into the scatter afterwards.
//
//   atomicAdd(bins[v], 1);              `bins` is a tally
//   at = atomicAdd(cursors[v], 1);      `cursors` is not
#pragma once

#include <optional>
#include <vector>

#include "ir/kernel.h"

namespace freshet::ir {

struct Tally {
  uint32_t slot;
  std::vector<std::optional<Atomic>> kinds;  // by field; none if it is left alone
  uint32_t updates = 0;                      // by one instance, roughly
};

// None if the kernel has a reduction or a group size, or orders its writes with a fence.
std::vector<Tally> find_tallies(const Kernel& kernel);

// For the kinds that commute: the operation, and the bits of the value that changes no other.
Op op_of(Atomic kind);
uint64_t identity_of(Atomic kind, Type type);

}  // namespace freshet::ir
