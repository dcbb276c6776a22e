// The operations of ir/op.h that depend only on their operands, on scalars and vectors alike.
#pragma once

#include <optional>

#include "backend/cpu/emit/gang.h"
#include "ir/kernel.h"

namespace freshet::backend::cpu {

struct Argument {
  Reg value;
  std::optional<uint64_t> constant;  // its bits, if they are known
};

// For an instruction whose effect is None. The result is a scalar if all the arguments are.
Reg emit_arithmetic(const Gang& gang, const ir::Instr& instr, std::span<const Argument> args);

// For one whose effect is Library. Scalars and vectors go through the same function, and so get
// the same bits. Only the lanes of `mask` get a meaningful result.
Reg emit_library_call(const Gang& gang, ir::Op op, std::span<const Argument> args, const Reg& mask);

}  // namespace freshet::backend::cpu
