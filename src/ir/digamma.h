// The derivative of lgamma, which no device's library has.
#pragma once

#include "ir/builder.h"

namespace freshet::ir {

// Builds it without branches, and from operations that have derivatives of their own. The error is
// a few roundings of the larger of 1 and the result.
Value digamma(Builder& b, Value x);

}  // namespace freshet::ir
