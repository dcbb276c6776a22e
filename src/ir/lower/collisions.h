// Makes an update of a scatter atomic unless its subscripts tell the instances apart.
//
//   bins[key] += weight;         =>   atomicAdd(bins[key], weight);
//   slot = count[0]++;           =>   slot = atomicAdd(count[0], 1);
//   own[instance().x] += a;           stays, unless the call has several rows
#pragma once

#include "ir/kernel.h"
#include "lang/report.h"
#include "lang/tree.h"

namespace freshet::ir::lowering {

// Whether this defines `+`, `-`, `&`, `|` or `^`, with which an update of numbers is atomic.
bool is_accumulating_operator(const lang::Function& function);

// The `bits` of the Scatters of an update by such an operator, or of a sum in `half` or fixed
// point, until the kernel is lowered. Where data decide their subscripts, they may not race.
inline constexpr uint64_t kAccumulates = 2;

// A kernel with a group size is left alone, since its barriers may be what orders its updates.
// The result is for calls over one axis. Returns an error if a marked update would still race.
std::optional<lang::Diagnostic> make_colliding_updates_atomic(Kernel& kernel,
                                                              const lang::Module& module,
                                                              const lang::Function& function);

// The same for calls over more axes, or nothing if that makes no difference.
std::optional<Kernel> with_updates_for_rank(const Kernel& lowered, uint32_t rank);

void drop_update_marks(Block& block);

}  // namespace freshet::ir::lowering
