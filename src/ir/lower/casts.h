// Conversions that C has no cast for.
#pragma once

#include "ir/lower/emitter.h"

namespace freshet::ir::lowering {

// The same bytes, lowest first, as so many values of another type as they fill.
Values reinterpret(Emitter& emit, const Values& values, Type type);

// For each integer, the nearest that the type has.
Values saturate(Emitter& emit, Values values, Type type);

}  // namespace freshet::ir::lowering
