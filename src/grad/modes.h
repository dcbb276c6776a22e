// Derivatives of a recorded program, from graph to graph. They are ordinary calls on the machine,
// which are fused, swept and split like any others.
//
//   v1 = f(v0)    pull_back    d1 = g_adjoint(v1, d2)
//   v2 = g(v1)       ->        d0 = f_adjoint(v0, d1)
#pragma once

#include "grad/checkpoints.h"

namespace freshet::grad {

// Both throw NoDerivative before they make any call, unless it comes from a rule. They give an
// entry of the shape of each end's box, or null for zeros.

// Reverse mode: the targets have derivatives, and this gives those of the sources.
std::vector<Held> pull_back(const Program& program, Checkpoints& checkpoints, Machine& machine,
                            std::span<const End> targets, std::span<const End> sources);

// Forward mode: the sources have derivatives, and this gives those of the targets.
std::vector<Held> push_forward(const Program& program, const Checkpoints& checkpoints,
                               Machine& machine, std::span<const End> sources,
                               std::span<const End> targets);

// The arguments of a Custom step's rule, from the values that it needs.
struct RuleArguments {
  RuleArguments(const Step& step, Machine& machine, const Kept& kept);

  std::vector<Held> inputs;
  std::vector<Held> outputs;
};

}  // namespace freshet::grad
