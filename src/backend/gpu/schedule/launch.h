// The planner's words for a launch, which every schedule starts from.
#pragma once

#include "plan/launch.h"

namespace freshet::backend::gpu::schedule {

using plan::Extents;
using plan::Launch;
using plan::LaunchKind;
using plan::Operand;
using plan::Shape;
using plan::Step;
using plan::Steps;
using plan::Variant;

}  // namespace freshet::backend::gpu::schedule
