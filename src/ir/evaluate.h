// The reference meaning of arithmetic. Scalars travel as their bits, zero-extended to 64.
#pragma once

#include <cstdint>

#include "ir/op.h"
#include "ir/type.h"

namespace freshet::ir {

// The bits of an integer, wrapped, or of a real number, rounded, in any type.
uint64_t integer_bits(Type type, int64_t value);
uint64_t real_bits(Type type, double value);

// The value of an integer's or a float's bits.
int64_t as_integer(Type type, uint64_t bits);
double as_real(Type type, uint64_t bits);

// Applies an operation whose effect is None or Library. `operand` is the first operand's type.
uint64_t evaluate(Op op, Type result, Type operand, uint64_t a, uint64_t b = 0, uint64_t c = 0);

}  // namespace freshet::ir
