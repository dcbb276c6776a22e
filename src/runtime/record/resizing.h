// Which inputs of another shape a call may read.
#pragma once

#include <string>

#include "runtime/streams/stream.h"

namespace freshet::runtime {

// Whether it comes from freshet::resampled, and so may have any shape.
bool is_resampled(const View& view);

// Whether, on each axis, one extent divides the other. Where the ranks differ, the slowest axes are
// matched, and a shape that looks as if something else was meant is not even. Neither is empty.
bool resizes_evenly(const plan::Shape& input, const plan::Shape& space);

// What to do about an input that does not.
std::string cure_for_resize(const plan::Shape& input, const plan::Shape& space);

}  // namespace freshet::runtime
