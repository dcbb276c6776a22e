// Turns a table of cases into one kernel. A table is a macro that applies its argument to pairs:
// a kernel's expression in a, b and c, and the host's expression for the same value. Row n of the
// output holds case n.
#pragma once

#define KERNEL_CASE(expression, want) \
  if (instance().y == row++) r = (expression);

// clang-format off
#define TABLE_KERNEL(name, In, Out, CASES)                  \
  kernel void name(In a<>, In b<>, In c<>, out Out r<>) {   \
    int row = 0;                                            \
    CASES(KERNEL_CASE)                                      \
  }

// The same with b as a constant, which back ends treat quite differently.
#define UNIFORM_TABLE_KERNEL(name, In, Out, CASES)          \
  kernel void name(In a<>, In b, In c<>, out Out r<>) {     \
    int row = 0;                                            \
    CASES(KERNEL_CASE)                                      \
  }
// clang-format on
