// Kernels with a group size. One gang runs a whole group, and threads share out the groups.
#pragma once

#include "backend/cpu/team.h"

namespace freshet::backend::cpu {

plan::Variant group_variant(const ir::Kernel& kernel, const plan::Shape& space,
                            const InstructionSet& instructions);

// What is compiled in place of a kernel with a group size.
ir::Kernel gang_kernel(const ir::Kernel& kernel, const plan::Variant& variant,
                       const InstructionSet& instructions);

// The executable is that of the kernel's gang_kernel. The step takes `work` in all.
void run_groups(const ir::Kernel& kernel, const Executable& executable, const plan::Step& step,
                const Team& team, uint64_t work);

}  // namespace freshet::backend::cpu
