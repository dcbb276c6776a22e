// The commonest library functions as straight code. A call would spill every vector register, and
// keep a gang's two vectors from overlapping.
#pragma once

#include <optional>

#include "backend/cpu/emit/gang.h"
#include "ir/op.h"

namespace freshet::backend::cpu {

// Exp and Log of floats, within 2 ulp, with the same bits for scalars and vectors. Nothing for any
// other operation or type.
std::optional<Reg> emit_elementary(const Gang& gang, ir::Op op, const Reg& x);

}  // namespace freshet::backend::cpu
