#pragma once

#include "lang/report.h"
#include "lang/tree.h"

namespace freshet::lang {

// Checks what depends on calls between kernels: that there is no recursion, that inlining gives
// code of a bounded size and depth, and that no reduction asks for a position.
void check_call_graph(const Module& module, Reporter& reporter);

}  // namespace freshet::lang
