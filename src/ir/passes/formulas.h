// Makes a kernel compute some of its scalars, from elements of streams and from further scalars.
//
//   scale(float a, float x<>, out float y<>) { y = a * x; }       with a = 1 / sum
//
//   scale(float a, float x<>, out float y<>, float one, float sum[]) { y = one / sum[0] * x; }
#pragma once

#include <array>
#include <compare>
#include <span>

#include "ir/kernel.h"

namespace freshet::ir {

// One step of a formula. Its `args` are earlier terms, but for three operations:
//  - Scalar takes none, and adds a parameter;
//  - Gather takes (cell, field, fields). A cell is a stream of one element, seen as so many fields
//    of the term's type. Cells are numbered by first use, which adds a parameter;
//  - Write takes (term, slot, field), and makes that term the value of the kernel's own Scalar.
struct Term {
  Op op;
  Type type;
  std::array<uint32_t, 3> args = {};

  auto operator<=>(const Term&) const = default;
};

// The kernel keeps its parameters. A reduction's combination must use none that is written.
Kernel with_formulas(const Kernel& kernel, std::span<const Term> terms);

}  // namespace freshet::ir
