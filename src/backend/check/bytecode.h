// A kernel flattened for interpretation: one register for each value, and jumps for its blocks.
#pragma once

#include <array>
#include <vector>

#include "ir/kernel.h"

namespace freshet::backend::check {

using Register = uint32_t;

enum class Kind : uint8_t {
  Compute,     // arithmetic, which ir::evaluate defines
  Access,      // any other operation without blocks
  Move,        // result = args[0]
  Jump,        // to `slot`
  JumpUnless,  // to `slot` if args[0] is false
};

struct Code {
  Kind kind;
  ir::Op op = ir::Op::Const;
  ir::Type type = ir::Type::Bool;  // of the result
  uint8_t arg_count = 0;
  uint32_t slot = 0;
  uint32_t field = 0;
  Register result = 0;
  std::array<ir::Value, ir::kMaxRank + 1> args;  // an id is a register
};

struct Routine {
  std::vector<Code> codes;
  std::vector<Register> params;
  std::vector<Register> yields;
};

struct Bytecode {
  Routine body;
  Routine combine;
  std::vector<uint64_t> registers;  // their first contents, which include the constants
};

Bytecode flatten(const ir::Kernel& kernel);

}  // namespace freshet::backend::check
