// Single numbers, held as their zero-extended bits.
#pragma once

#include <string>

#include "dice.h"
#include "types.h"

namespace freshet::test {

// Often small, so that it makes a subscript in range or equals another. Once in `awkward_one_in`
// times, it is a limit of its type, a NaN, a denormal, a tie for rounding or their like.
uint64_t random_number(Dice& dice, Scalar scalar, uint32_t awkward_one_in);

// An expression of exactly that type and value, but for the payload of a NaN.
std::string spell(Scalar scalar, uint64_t bits);

// In units in the last place. All NaNs are alike. Integers, and zeros of opposite sign, that differ
// are 1 apart.
uint64_t distance(Scalar scalar, uint64_t a, uint64_t b);

}  // namespace freshet::test
