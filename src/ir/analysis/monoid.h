// What a reduction's combination allows beyond regrouping.
#pragma once

#include <optional>
#include <vector>

#include "ir/kernel.h"

namespace freshet::ir {

// A reduction that folds each field with one operation.
struct Monoid {
  std::vector<uint64_t> identity;  // the bits of each field of an element that changes no result
  bool is_exact = true;            // nothing is rounded, so every order gives the same bits
};

// Of a simplified kernel with a reduction.
std::optional<Monoid> monoid_of(const Kernel& kernel);

// Whether it has a reduction whose bits depend on the order of folding.
bool needs_tree(const Kernel& kernel);

}  // namespace freshet::ir
