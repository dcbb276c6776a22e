// The expression of an #if.
#pragma once

#include "lang/macro.h"

namespace freshet::lang {

struct Condition {
  bool holds = false;
  // Names taken to be undefined, which the host compiler might know.
  std::vector<std::string_view> unknown_names;
};

// `line` follows the directive's name, at `location`. A malformed condition is reported and false.
Condition evaluate_condition(TokenSpan line, Location location, Macros& macros, Reporter& reporter);

}  // namespace freshet::lang
