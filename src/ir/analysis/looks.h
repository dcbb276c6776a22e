// Which gathers only look at the instance's own neighbourhood, and how. A look is an access map
// without its extents, so that calls of all sizes share the code that is made from it.
#pragma once

#include <optional>
#include <vector>

#include "ir/analysis/accesses.h"
#include "ir/neighbour.h"

namespace freshet::ir {

struct Look {
  // The index is the position plus one of these.
  struct Steps {
    int8_t low = 0;
    int8_t high = 0;
    Border border = Border::None;

    auto operator<=>(const Steps&) const = default;
  };

  std::array<Steps, kMaxStencilRank> axes;
  // Past the end of a row lies the next row, as for a[i + 1] in a factored line. Only the slowest
  // axis then has a border, which is that of the line.
  bool carries = false;

  auto operator<=>(const Look&) const = default;
};

// For each gather. Those of one operand are all near, or else all have no look.
using Looks = std::vector<std::optional<Look>>;

// The scalars that are about an extent of the space, and so unlikely to change from call to call.
ScalarSet sizes_among_scalars(const Kernel& kernel, const CallFacts& call);

// Bit n of `candidates` says that operand n has the extents of the call. With Guards::Ignored,
// guards are still heeded for a gather that needs it, or that sizes keep off the edges.
Looks find_looks(const Kernel& kernel, const Accesses& accesses, const CallFacts& call,
                 uint64_t candidates, Accesses::Guards guards, ScalarSet& rests_on);

// For a call over a line: the rows, or the rows and planes, that its indices seem to have in mind.
// The line itself if there are none.
Shape find_factors(const Kernel& kernel, const Accesses& accesses, const CallFacts& call,
                   uint64_t candidates, ScalarSet& rests_on);

}  // namespace freshet::ir
