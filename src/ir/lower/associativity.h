// Looks for three elements whose reduction depends on how they are grouped.
//
// Many bodies are associative only on the values that they are meant for: a saturating sum on
// positive ones, a merge on sorted ones. So several kinds of element are tried, and a body fails
// only if it suits none.
#pragma once

#include "ir/lower/fold_split.h"

namespace freshet::ir::lowering {

// Each is a number, or several in brackets.
struct Counterexample {
  std::string elements;  // "1, 2 and 3"
  std::string from_left;
  std::string from_right;
};

std::optional<Counterexample> find_counterexample(const Kernel& reduction, const Tangle& tangle);

// Whether a body of one number, which has passed, is associative only without negative elements.
bool fails_below_zero(const Kernel& reduction, const Tangle& tangle);

}  // namespace freshet::ir::lowering
