#pragma once

#include "ir/kernel.h"

namespace freshet::ir::lowering {

// `t[k] += x` is lowered to `t[j] = k == j ? t[k] + x : t[j]` for each `j`, where `t[k]` is a
// choice among all the fields. This puts `j` for `k` there, so that each field depends only on
// itself. Both kernels are simplified.
Kernel with_subscripts_resolved(Kernel step);

}  // namespace freshet::ir::lowering
