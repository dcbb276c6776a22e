// A value across a gang, with what is known of how it changes from lane to lane.
#pragma once

#include "backend/cpu/emit/arithmetic.h"

namespace freshet::backend::cpu {

// Unless `room` is 0, lane n is `first` + n, and so it is in gangs that start fewer than `room`
// instances further along x. Both are scalars. A ramp with no `room` holds everywhere.
struct Ramp {
  Reg first;
  std::optional<Reg> room;
};

struct Lanes : Argument {
  std::optional<Ramp> ramp;  // only for 32-bit integers
  // Made from x by operations that often leave neighbours one apart, so a test is worth its cost.
  bool follows_x = false;
};

// The room in which all lanes from `first` on lie below `limit`, taking both as unsigned.
Reg room_below(const Gang& gang, const Reg& first, const Reg& limit);

// Fills in what follows from the arguments for the result of an arithmetic instruction.
void track_x(const Gang& gang, const ir::Instr& instr, std::span<const Lanes> args, Lanes& result);

}  // namespace freshet::backend::cpu
