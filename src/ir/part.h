// The Scalars by which a kernel that runs on one rank's rows knows the whole (split/localise.h).
// They are the same from call to call, so code may be fitted to them as it is to extents.
#pragma once

#include <string_view>

#include "ir/kernel.h"

namespace freshet::ir {

inline constexpr std::string_view kPartScalarName = "<part>";

inline bool describes_part(const Param& param) { return param.name == kPartScalarName; }

// The first of them, along the axis that is cut. The others also have an extent first.
struct PartScalar {
  int32_t extent;
  int32_t origin;
};

}  // namespace freshet::ir
