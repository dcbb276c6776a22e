#pragma once

#include <cstdint>

namespace freshet::ir {

// The `field` of arithmetic that the language implies and the program did not write, so that the
// debugger can tell when a program leans on it: the Const of a variable declared without a value,
// and the Min and Max that keep a subscript inside an array. Simplifying drops it.
// Also the `bits` of the accesses that stand in for a refused write (passes/scatter_guard.h).
inline constexpr uint32_t kImplied = 1;

}  // namespace freshet::ir
