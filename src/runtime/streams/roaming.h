// A Series is declared before anyone knows which device its results will come from. So its stream
// *roams*: it moves to the device of whatever is next put in it.
#pragma once

#include <span>

#include "runtime/streams/stream.h"

namespace freshet::runtime {

// No lock may be held for these, and no other thread may be using a stream that moves.

// False unless it roams and was elsewhere.
bool bring_roamer(Stream& stream, Engine& engine);
// To the device of the first stream that does not roam. False if none moved.
bool bring_roamers(std::span<const brook::detail::Argument> arguments);

}  // namespace freshet::runtime
