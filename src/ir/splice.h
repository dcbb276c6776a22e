// Joins kernels that run over one space into a single kernel, in which what one writes and the
// next reads is just an SSA value.
//
//   t = read a;  write b, t * t          t = read a
//   u = read b;  write c, u + 1    ->    write c, t * t + 1      where no tap stores b
#pragma once

#include <span>

#include "ir/kernel.h"

namespace freshet::ir {

// How one operand of one stage is connected. Taps are numbered through all stages in order.
struct Tap {
  static constexpr int16_t kOpen = -1;

  int16_t from = kOpen;     // the earlier tap whose Writes it reads
  int16_t operand = kOpen;  // or else the joined kernel's operand that it uses
  int16_t store = kOpen;    // the joined kernel's operand that receives its Writes

  bool operator==(const Tap&) const = default;
};

// `scalars` says which of the joined kernel's each Scalar of each stage is: an earlier one, the
// next, or kOpen if it is not used. With none, all are apart. Operands must be numbered without
// gaps. The stages' reductions become one, of a tuple. The result is not simplified.
Kernel splice(std::span<const Kernel* const> stages, std::span<const Tap> taps,
              std::span<const int16_t> scalars = {});

// A kernel with no body, and only the part of the reduction that serves its nth target.
Kernel combination_for(const Kernel& joined, size_t nth);

}  // namespace freshet::ir
