// A kernel flattened for interpretation: one register for each value, and jumps for its blocks.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "ir/kernel.h"

namespace freshet::backend::check {

using Register = uint32_t;

enum class Kind : uint8_t {
  Compute,     // arithmetic, which ir::evaluate defines
  Access,      // any other operation without blocks that involves one instance
  Meet,        // an operation that waits for the rest of the group
  Move,        // result = args[0]
  Jump,        // to `slot`
  Repeat,      // back to `slot`, for the next round of a loop
  JumpUnless,  // to `slot` if args[0] is false
};

struct Code {
  Kind kind;
  ir::Op op = ir::Op::Const;
  ir::Type type = ir::Type::Bool;  // of the result
  uint8_t arg_count = 0;
  uint32_t slot = 0;
  uint32_t field = 0;
  Register result = 0;                           // 0 if there is none
  std::array<ir::Value, ir::kMaxRank + 2> args;  // an id is a register
  ir::Atomic atomic = ir::Atomic::Add;
  bool stands_for_refused_write = false;
  ir::Location location;

  // Of an access to a gather or scatter array: the operands that are not values.
  std::span<const ir::Value> subscripts() const;
};

struct Listing {
  std::vector<Code> codes;
  std::vector<Register> params;
  std::vector<Register> yields;
};

// What a variable holds that was declared without a value.
struct Unset {
  Register zero;
  ir::Location declaration;
};

struct Bytecode {
  Listing body;
  Listing combine;
  std::vector<uint64_t> registers;  // their first contents, which include the constants
  std::vector<Unset> unset;
};

Bytecode flatten(const ir::Kernel& kernel);

}  // namespace freshet::backend::check
