// Finds the gathers for which a row can be split into its ends and an interior, where they need no
// test, clamp or wrap.
#pragma once

#include "ir/uniformity.h"

namespace freshet::backend::cpu {

// The gathers that stay in one row of their table, at a column that follows from the position and
// the scalars alone, so that it can be found before the body runs. None, if they are a small
// part of it.
struct ForeseenGathers {
  std::vector<const ir::Instr*> gathers;
  std::vector<const ir::Instr*> recipe;  // what their columns are computed by, in order
};

ForeseenGathers foresee_gathers(const ir::Kernel& kernel, const ir::Uniformity& uniformity);

}  // namespace freshet::backend::cpu
