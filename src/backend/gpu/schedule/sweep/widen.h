#pragma once

#include "ir/kernel.h"

namespace freshet::backend::gpu::schedule::sweep {

// Converts bytes and shorts to words before their neighbours look at them, so once and not once
// for each look. They take a whole register either way.
ir::Kernel with_early_widening(const ir::Kernel& kernel);

}  // namespace freshet::backend::gpu::schedule::sweep
