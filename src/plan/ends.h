// The prelude of a sweep over a factored line whose ends it gets wrong (ir/passes/ends.h).
//
//                              t1 = heat(both ends of v0) over <2, 4 * width>
//   v2 = [heat]x2(v0)    ->    t2 = heat(t1) over <2, 4 * width>
//                              v2 = [heat]x2(v0, t2)
#pragma once

#include <map>
#include <span>
#include <utility>

#include "ir/passes/ends.h"
#include "plan/forms.h"

namespace freshet::plan {

// The two ends of a line of rows, as far as these stages reach and as far again.
Shape ends_of(std::span<const Stage> stages, const Shape& rows);

class Ends {
 public:
  // Adds a node for each call, and notes them in the task.
  void add_prelude(Draft& draft, std::span<const uint32_t> calls, std::span<const Form> forms,
                   const Shape& ends, Task& task);
  // Then the sweep, as a node of `keeping`, which takes its ends from the prelude.
  Call add_sweep(Draft& draft, const Call& sweep, const Routine& keeping);

 private:
  Use reading(Draft& draft, uint32_t value) const;

  std::map<std::pair<uint32_t, uint64_t>, Routine> routines_;  // by routine and near operands
  std::map<uint32_t, uint32_t> temporaries_;  // by the value that each is the ends of
  Shape space_;
  ir::EndsScalar scalar_ = {};
};

}  // namespace freshet::plan
