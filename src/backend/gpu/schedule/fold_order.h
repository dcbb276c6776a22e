#pragma once

#include "ir/shape.h"

namespace freshet::backend::gpu::schedule {

// Whether a reduction to several elements folds each of them in the same order when it runs on
// only some of its blocks: at least those of `part_target`. The answer holds for any GPU.
bool keeps_fold_order(uint32_t element_bytes, const ir::Shape& space, const ir::Shape& target,
                      const ir::Shape& part_space, const ir::Shape& part_target);

}  // namespace freshet::backend::gpu::schedule
