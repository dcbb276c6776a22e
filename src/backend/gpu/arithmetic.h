// The IR's arithmetic as C expressions that mean the same for every operand.
#pragma once

#include <string>
#include <string_view>

#include "backend/gpu/dialect.h"
#include "ir/kernel.h"

namespace freshet::backend::gpu {

std::string spell(ir::Value value);
std::string spell_constant(const Dialect& dialect, ir::Type type, uint64_t bits);
// Min or Max of two floats, which may be any expressions that bind as tightly as a call.
std::string spell_real_extreme(const Dialect& dialect, ir::Op op, ir::Type type,
                               const std::string& a, const std::string& b);
std::string spell_bitcast(const Dialect& dialect, ir::Type to, ir::Type from,
                          const std::string& value);

// An instruction whose effect is None or Library.
std::string spell_arithmetic(const Dialect& dialect, const ir::Instr& instr, ir::FloatMode mode);

// The definitions that those spellings need in this kernel, beyond the dialect's.
std::string_view arithmetic_functions(const ir::Kernel& code);

// The unsigned integer of the same size.
ir::Type bits_type(ir::Type type);

}  // namespace freshet::backend::gpu
