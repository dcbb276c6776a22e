// A value across a gang, with what is known of how it changes from lane to lane.
#pragma once

#include "backend/cpu/emit/arithmetic.h"

namespace freshet::backend::cpu {

// When `holds` (an i1; always, if there is none), lane n is `first` + n. Both are scalars.
struct Ramp {
  Reg first;
  std::optional<Reg> holds;
};

struct Lanes : Argument {
  std::optional<Ramp> ramp;  // only for 32-bit integers
  // Made from x by operations that often leave neighbours one apart, so a test is worth its cost.
  bool follows_x = false;
};

// Fills in what follows from the arguments for the result of an arithmetic instruction.
void track_x(const Gang& gang, const ir::Instr& instr, std::span<const Lanes> args, Lanes& result);

}  // namespace freshet::backend::cpu
