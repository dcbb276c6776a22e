// Puts an example call among others, and sees what the planner makes of them.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "plan/obstacle.h"
#include "tools/explain/example.h"

namespace freshet::tools {

struct Outcome {
  uint32_t calls = 1;  // the most in any launch that has the example
  bool is_sweep = false;
  plan::Obstacle obstacle = plan::Obstacle::None;  // the first that kept it from a neighbour
};

// For one device. Ports are the example's.
class Trials {
 public:
  Trials(const Example& example, const backend::Device& device)
      : example_(example), device_(device) {}

  // After a plain map that makes this operand, or before one that takes it.
  Outcome after_maker_of(uint32_t port) const;
  Outcome before_taker_of(uint32_t port) const;
  // In a loop, each call on the results of the last. None if they do not suit its stencil.
  std::optional<Outcome> repeated() const;
  // After simple stencils that make its input, and before others that take its output.
  Outcome among_stencils() const;

 private:
  const Example& example_;
  const backend::Device& device_;
};

}  // namespace freshet::tools
