// Positions and extents are I32, but an axis may be twice as long as that can count.
#pragma once

#include "ir/kernel.h"

namespace freshet::ir {

// The Position, InputPosition, Extent and SpaceExtent instructions that must not wrap. The others
// reach only wrapping arithmetic and then a mask, a test for equality or an unsigned or narrower
// type, which makes them right on an axis of any length.
std::vector<const Instr*> signed_coordinates(const Kernel& simplified);

}  // namespace freshet::ir
