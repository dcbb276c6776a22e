// The small kernels that move derivatives about. They last as long as the process.
#pragma once

#include "grad/code.h"
#include "ir/builder.h"

namespace freshet::grad {

// An equal layout that lasts.
const ir::Layout& lasting(const ir::Layout& layout);

// (from<>, out to<>): converts each float, and gives integers zero. If it flips, `from` is a gather
// of four subscripts that is read backwards along each.
Code& converting(const ir::Layout& from, const ir::Layout& to, bool flips = false);
// (from<>, out to<>): adds each float.
Code& adding(const ir::Layout& layout);
// (out to<>)
Code& clearing(const ir::Layout& layout);
// (terms<>, reduce sum<>)
Code& summing(const ir::Layout& layout);

// Floats of these types, side by side as in a struct.
ir::Layout layout_with(std::span<const ir::Type> types);

// An instance's place in row-major order, as a U32.
ir::Value instance_number(ir::Builder& b);

}  // namespace freshet::grad
