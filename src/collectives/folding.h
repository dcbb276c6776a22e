// What a scan can tell of a reduction by looking at its code.
#pragma once

#include <optional>
#include <vector>

#include "ir/kernel.h"

namespace freshet::collectives {

// For each scalar of the result: the one operation that combines it with its counterpart, if
// nothing else is done with those two.
using LoneOps = std::vector<std::optional<ir::Op>>;

struct Folding {
  // Each item is a partial result as it stands, or once widened. Not so in `t += x * x`.
  bool takes_items_whole;
  LoneOps lone_ops;

  static Folding of(const ir::Kernel& reduction);
};

}  // namespace freshet::collectives
