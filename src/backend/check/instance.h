// The state of one instance of a kernel, which can be suspended while others run.
#pragma once

#include <vector>

#include "backend/check/bytecode.h"
#include "plan/launch.h"

namespace freshet::backend::check {

using Position = plan::Extents;
using Arrays = std::vector<std::vector<uint64_t>>;  // by slot

struct Instance {
  uint32_t member = 0;  // its number in its group
  Position position{};
  size_t next = 0;                 // the code that it goes on with
  const Code* waits_at = nullptr;  // a Meet
  std::vector<uint64_t> registers;
  Arrays arrays;  // only the private ones have elements

  uint64_t operator[](ir::Value value) const { return registers[value.id]; }
};

}  // namespace freshet::backend::check
