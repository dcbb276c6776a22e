#pragma once

#include <cstdint>

namespace freshet::ir {

// The `field` of arithmetic that the language implies and the program did not write, so that the
// debugger can tell when a program leans on it: the Const of a variable declared without a value,
// and the Min and Max that keep a subscript inside an array. Simplifying drops it.
// Also the `bits` of the accesses that stand in for a refused write (passes/scatter_guard.h).
inline constexpr uint32_t kImplied = 1;

// Beside the Atomic in the `bits` of a float sum that the program wrote as a plain update, and that
// one instance may repeat. Its order must then be kept, so it cannot go to a private copy.
inline constexpr uint64_t kInOrder = 1 << 9;  // backend/cpu/emit/atomics.h has the bit below

// The `bits` of a Bitcast whose result owes nothing to its operand, as far as derivatives go.
inline constexpr uint64_t kStopsGradient = 1;

// The `bits` of the Round that makes a fixed-point number, and of the Convert that reads one.
// Derivatives tell these from a rounding that the program wrote.
inline constexpr uint64_t kFixedPoint = 1;

}  // namespace freshet::ir
