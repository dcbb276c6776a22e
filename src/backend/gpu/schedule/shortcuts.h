// Exact division and square root test their operands and branch, which keeps a loop's trips from
// overlapping. This gives a run of them one test, after they have all taken the short way.
//
//   y = 1 / sqrt(a)                y = 1 / sqrt(a), z = c / d, both as if all were of moderate size
//   z = c / d              =>      if (a, c or d is not) y = 1 / sqrt(a), z = c / d
#pragma once

#include "backend/gpu/schedule/limits.h"
#include "backend/gpu/schedule/thread_kernel.h"

namespace freshet::backend::gpu::schedule {

// The `bits` of a Div or Sqrt of F32 whose result matters only if its operands are moderate: of a
// magnitude from 2^-60 to 2^60, and positive for a root. Nothing on the short way can then overflow
// or be denormal. A root or a reciprocal allows 2^-100 to 2^100.
enum class Shortcut : uint8_t { None, Moderate, Reciprocal };

// For the code in loops, on the devices that have a short way. The result is not to be simplified.
ThreadKernel with_shortcuts(ThreadKernel threads, const Limits& limits);

}  // namespace freshet::backend::gpu::schedule
