// What a simplified kernel really does with each parameter.
#pragma once

#include "ir/kernel.h"

namespace freshet::ir {

struct Usage {
  bool reads = false;       // its contents matter
  bool writes = false;      // it may change
  bool overwrites = false;  // every element gets contents that owe nothing to its earlier ones

  bool operator==(const Usage&) const = default;
};

// One for each parameter. A parameter may be neither read nor written and still be asked for its
// extents.
std::vector<Usage> usage_of(const Kernel& kernel);

}  // namespace freshet::ir
