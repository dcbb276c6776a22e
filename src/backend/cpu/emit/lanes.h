// A value across a gang, with what is known of how it changes from lane to lane.
#pragma once

#include "backend/cpu/emit/arithmetic.h"
#include "ir/analysis/strides.h"

namespace freshet::backend::cpu {

// Unless `length` is 0, lane n is `first` + n, and so it is in gangs that start fewer than `length`
// instances further along x: that far, the clamps and wraps on the way are idle. Both are scalars,
// worked out as the code runs. A ramp with no `length` holds everywhere.
struct Ramp {
  Reg first;
  std::optional<Reg> length;
};

struct Lanes : Argument {
  std::optional<Ramp> ramp;  // only for 32-bit integers
  // It mostly holds, so a test for it is worth its cost.
  ir::Stride stride = {ir::Stride::Kind::Irregular};
  bool may_be_negative = true;  // in an active lane
  bool follows_loop = false;    // it is computed anew in each trip, from what a loop carries
};

// For how long all lanes of a ramp from `first` lie below `limit`, taking both as unsigned.
Reg length_below(const Gang& gang, const Reg& first, const Reg& limit);

// For how long all lanes of a ramp from `first` compare with `bound` as `first` does.
Reg length_alike(const Gang& gang, ir::Type type, const Reg& first, const Reg& bound);

// That of an arithmetic instruction's result, if its arguments give it one.
std::optional<Ramp> ramp_of(const Gang& gang, const ir::Instr& instr, std::span<const Lanes> args);

}  // namespace freshet::backend::cpu
