// What the code that is being written may use.
#pragma once

#include <optional>

#include "dice.h"
#include "types.h"

namespace freshet::test {

// Every kernel also takes `int n`, which is from 0 to 9 and the same for all instances, and
// `out uint trace<>`, a hash of values that would otherwise go unseen.
struct SubKernel {
  std::string name;
  std::optional<Numeric> result;
  std::vector<Variable> values;
  std::optional<Variable> output;
  std::optional<Variable> array;
};

struct Scope {
  // Each program keeps to a few scalar types, so that its values meet each other.
  std::vector<Scalar> palette;
  uint32_t max_width = 1;
  uint32_t rank = 1;  // of the outputs
  // Keeps to the loops and subscripts of stencils and matrix products, whose loads back ends share.
  bool is_regular = false;
  std::vector<std::shared_ptr<const Struct>> structs;
  std::vector<SubKernel> sub_kernels;
  std::vector<Variable> variables;
  std::vector<std::string> counters;  // of the enclosing loops

  Numeric random_numeric(Dice& dice) const {
    return {dice.among(palette), dice.one_in(2) ? 1 : 1 + dice.below(max_width)};
  }

  Type random_element(Dice& dice) const {
    if (!structs.empty() && dice.one_in(4)) return {.structure = dice.among(structs)};
    return {random_numeric(dice)};
  }
};

}  // namespace freshet::test
