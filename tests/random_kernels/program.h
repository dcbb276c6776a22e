// A random, well-typed kernel named `subject`, with its sub-kernels.
#pragma once

#include "dice.h"
#include "types.h"

namespace freshet::test {

enum class Role : uint8_t {
  Count,  // the constant `n`
  Constant,
  Input,
  Gather,
  Output,
  Cells,  // a scatter of the outputs' shape, of which each instance uses only its own element
  Bins,   // a scatter under one kind of atomic update, so that their order does not matter
};

struct Parameter {
  std::string name;
  Role role;
  Layout layout;
  uint32_t rank = 0;       // of a Gather or Bins
  uint32_t tolerance = 0;  // in units in the last place
};

struct Program {
  std::string source;
  std::vector<Parameter> parameters;
  uint32_t rank = 1;  // of the outputs
  bool is_strict = false;
};

Program random_program(Dice& dice);

}  // namespace freshet::test
