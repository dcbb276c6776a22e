// Splits a reduction's step into a term for each element and a way to combine two results.
//
// A field that the step folds with something free of the earlier result, as in `t += x * x`, has
// as its term what the step makes of the identity. Fields that are tangled up with each other, as
// in an argmin or a matrix product, are combined by the step's own code.
#pragma once

#include "ir/kernel.h"

namespace freshet::ir::lowering {

// What a test of associativity should know of tangled fields.
struct Tangle {
  bool expects_negatives = false;  // it only chooses among its values, or it takes their magnitude
  bool looks_up_results = false;   // in a gather, whose contents may be what makes it associative
};

struct Split {
  enum class Outcome : uint8_t {
    Whole,  // each element is its own term, so the body combines as it stands
    Parted,
    Impossible,
  };

  Outcome outcome;
  Kernel kernel;                 // if Parted
  std::optional<Tangle> tangle;  // none if the combination is sure to be associative
};

// `step` is as in fold_forms.h. `seed` is the one input, if its elements can stand for results.
Split split_step(const Kernel& step, uint32_t target, std::optional<uint32_t> seed);

}  // namespace freshet::ir::lowering
