// What the host compiler predefines, and the constants of the system headers that are never read.
#pragma once

#include <string_view>

#include "lang/scalar.h"

namespace freshet::lang {

// A #define on each line.
std::string_view predefined_text();

bool is_predefined(std::string_view name);

// The rarer constants of math.h. Unlike macros, they give way to a program's own names.
struct MathConstant {
  std::string_view name;
  Scalar scalar;  // a Float is like a literal without a suffix
  double value;
};

const MathConstant* find_math_constant(std::string_view name);

}  // namespace freshet::lang
