#pragma once

#include "lang/report.h"
#include "lang/tree.h"

namespace freshet::lang {

// Checks what depends on calls between kernels: that there is no recursion, that inlining gives
// code of a bounded size and depth, that no reduction asks for a position, and that what needs a
// group has one. A sub-kernel that relies on its caller's group loses its entry.
void check_call_graph(Module& module, Reporter& reporter);

}  // namespace freshet::lang
