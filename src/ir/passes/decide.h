// Drops the tests of the position that all instances of one call answer alike.
//
//   if (x - 1 >= 0 && x - 1 < n) ...    ->    if (x - 1 >= 0) ...    where n is the width
#pragma once

#include <map>

#include "ir/analysis/box_evaluator.h"
#include "ir/passes/walls.h"

namespace freshet::ir {

// The answers, by value.
using DecidedTests = std::map<uint32_t, bool>;

// Those that rest on no scalars but the `steady` ones.
DecidedTests find_decided_tests(const Kernel& kernel, const CallFacts& call, ScalarSet steady,
                                ScalarSet& rests_on);

// Also spells these walls with no scalar. The result is not simplified, and has the same gathers.
Kernel decide(const Kernel& kernel, const DecidedTests& tests, const Walls& walls = {});

}  // namespace freshet::ir
