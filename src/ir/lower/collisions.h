// Makes an update of a scatter atomic where instances are likely to meet in one element.
//
//   bins[key] += weight;         =>   atomicAdd(bins[key], weight);
//   slot = count[0]++;           =>   slot = atomicAdd(count[0], 1);
//   own[instance().x] += a;           stays, since no data decide its subscript
#pragma once

#include "ir/kernel.h"
#include "lang/report.h"
#include "lang/tree.h"

namespace freshet::ir::lowering {

// Whether this defines `+`, `-`, `&`, `|` or `^`, with which an update of numbers is atomic.
bool is_accumulating_operator(const lang::Function& function);

// The `bits` of the Scatters of an update by such an operator, until the kernel is lowered.
inline constexpr uint64_t kByOperator = 2;

// A kernel with a group size is left alone, since its barriers may be what orders its updates.
// Returns an error if an update by an operator would still race.
std::optional<lang::Diagnostic> make_colliding_updates_atomic(Kernel& kernel,
                                                              const lang::Module& module,
                                                              const lang::Function& function);

void drop_operator_marks(Block& block);

}  // namespace freshet::ir::lowering
