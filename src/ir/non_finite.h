// NaNs and infinities: which fields can hold them, and kernels that look for them.
#pragma once

#include <span>

#include "ir/kernel.h"

namespace freshet::ir {

// A set of these two.
using NonFinite = uint8_t;
inline constexpr NonFinite kInfinity = 1;
inline constexpr NonFinite kNan = 2;

// These take F32, F64, or I16 for a half.
NonFinite non_finite(Type type, uint64_t bits);
double real_in_field(Type type, uint64_t bits);

// The fields of an element that hold floats, doubles or halves.
struct Reals {
  Layout layout;
  std::vector<uint32_t> fields;

  static Reals of(const Kernel& kernel, uint32_t slot);

  bool is_empty() const { return fields.empty(); }
  NonFinite non_finite_in(const std::byte* element) const;
  bool operator==(const Reals&) const = default;
};

// Both test bits, which fast math leaves alone. They take its mode only to fuse with its kernels.
//
//   kernel (T x<>, out uchar stain<>) { stain |= non_finite(x); }
Kernel staining_kernel(const Reals& reals, FloatMode mode);
//   reduce (T x<>, reduce uint found<>) { found |= non_finite(x); }
// With no fields, `x` is a stain.
Kernel flagging_kernel(const Reals& reals, FloatMode mode);

}  // namespace freshet::ir
