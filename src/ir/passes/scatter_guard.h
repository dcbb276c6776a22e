// Refusing writes outside a scatter, without any help from a back end: each write is tested, and
// one that fails leaves a report in an array instead. So does a Check that fails.
//
//   s[i] = v    ->    if (0 <= i && i < width(s)) s[i] = v;
//                     else reports[call] = {OutsideScatter, s, axis 0, i};
#pragma once

#include <optional>

#include "ir/kernel.h"

namespace freshet::ir {

// Guards the writes to the first `slots` parameters. A refused atomic gives zero.
//
// The result has two more parameters, without names: a Scatter of U64 reports, and a U32 Scalar
// that says which of them is this call's. Unless something is refused, the report is not touched.
// If several things are, it tells of any one.
Kernel guard_scatters(const Kernel& kernel, uint32_t slots);

bool has_checks(const Kernel& kernel);

struct Refusal {
  // A Check's `field` is one of the first two.
  enum class Cause : uint8_t { OutsideArray, NegativeElement, OutsideScatter, NanSubscript };

  Cause cause;
  uint32_t place;  // the line of a Check, or the slot of a scatter
  uint32_t axis;
  int64_t index;  // saturated to 40 bits

  // None for a report that is still zero.
  static std::optional<Refusal> from(uint64_t report);
};

}  // namespace freshet::ir
