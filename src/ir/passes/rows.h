// Restates a partial reduction and its users as maps, which can then be spliced.
//
//   yield %1, into @1                    %2 = fold %1
//                                  ->    write @1 %2
//   %3 = gather @1 0 (position y)        %3 = read @1
//
// A *row* is the block of instances that one element of the target folds, whatever its shape. In a
// kernel with Folds, the last operand is never read: its extents count the rows along each axis. A
// Target has those extents too, and is written a value on which all of a row's instances agree.
// There is no loop, scatter or local array, so an instance may be run twice.
#pragma once

#include <optional>

#include "ir/kernel.h"

namespace freshet::ir {

// Bit n says that operand n is a Gather at the instance's own row; it becomes an Input. The target
// becomes an Output. Simplified, and none if the extents of such a Gather are needed.
std::optional<Kernel> as_map_in_rows(const Kernel& kernel, uint64_t at_own_row);

// Such maps, spliced, as the header describes. Bit n says that Output n has an element for each
// row.
Kernel with_rows_declared(Kernel spliced, uint64_t targets);

inline uint32_t rows_operand(const Kernel& kernel) { return kernel.operand_count - 1; }

}  // namespace freshet::ir
