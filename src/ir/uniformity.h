// Which values are the same for neighbouring instances.
#pragma once

#include "ir/kernel.h"

namespace freshet::ir {

// Bit `a` is set if a value may differ between instances that differ only along axis `a`.
using Axes = uint8_t;
inline constexpr Axes kAllAxes = 0xf;

// Compares instances that are at the same instruction in the same iteration of every enclosing
// loop. So a loop's counter can be uniform while its results, taken at different times, vary.
class Uniformity {
 public:
  explicit Uniformity(const Kernel& kernel);

  Axes axes(Value value) const { return axes_[value.id]; }
  bool is_uniform(Value value) const { return axes(value) == 0; }
  bool varies_along(Value value, uint32_t axis) const { return (axes(value) >> axis & 1) != 0; }

  // The axes along which instances may leave this Loop at different times.
  Axes exit_axes(const Instr& loop) const;

 private:
  bool spread(const Kernel& kernel, const Block& block);
  bool widen(Value value, Axes axes);

  std::vector<Axes> axes_;
};

}  // namespace freshet::ir
