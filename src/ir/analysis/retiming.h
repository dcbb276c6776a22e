// Retiming. A sweep does all work as late as it can, so whatever that work needs must wait for it.
// Where fewer words would wait if some of the work were done earlier, it is.
//
//   level 1   a, b, c = read                 a, b, c = read
//                                     =>     d = a * b + c
//   level 0   d = a * b + c
//             write d + neighbour(a)         write d + neighbour(a)
//
// Between each two levels that is a minimum cut. Of equal ones the latest is taken.
#pragma once

#include <vector>

#include "ir/analysis/halo.h"

namespace freshet::ir {

struct Timing {
  int32_t level = 0;     // higher is earlier
  int32_t reach = 0;     // it needs its inputs until this many levels after its own
  bool is_free = false;  // it is worked out again wherever it is needed
};

// There is a timing for each node. Reads, Writes, Neighbours and the users of arrays stay where
// they are, and nothing moves above `highest`.
void retime(const HaloAnalysis& halos, std::vector<Timing>& timings, int32_t highest);

}  // namespace freshet::ir
