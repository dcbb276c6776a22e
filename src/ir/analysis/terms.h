// Splits the body of a counted loop into its terms and its fold. A term depends on nothing that the
// loop carries but its counters, so anybody may compute it, ahead of time and in any order. The
// fold is the rest, which the instance does itself, in order.
//
//   for (e = start[x]; e < end; e++)             term: exp(v[column[e]] - mean), with context mean
//     sum += exp(v[column[e]] - mean)            fold: sum += term
#pragma once

#include <vector>

#include "ir/analysis/counted_loop.h"

namespace freshet::ir {

struct Terms {
  // How much of the work is taken from the fold.
  enum class Reach : uint8_t { Gathers, Everything };

  // The body must have no effects. Terms under a condition that is a term itself are speculated.
  Terms(const CountedLoop& loop, Reach reach);

  Values handed;                      // the terms that the fold uses
  Values context;                     // the invariant values that they are computed from,
  std::vector<Induction> inductions;  // with these
  std::vector<const Instr*> gathers;  // among the terms
  uint32_t cost = 0;
  uint32_t fold_cost = 0;
};

// What one result of an instruction is computed from. For an If, that is what a Select would take.
Values operands_behind(const Instr& origin, Value result);

}  // namespace freshet::ir
