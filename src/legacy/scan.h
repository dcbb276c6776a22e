#pragma once

#include "brook/Stream.h"

namespace freshet::legacy {

// Each offset is the sum of the counts before it, in row-major order.
void exclusive_sum(const brook::Stream<unsigned>& counts, const brook::Stream<unsigned>& offsets);

}  // namespace freshet::legacy
