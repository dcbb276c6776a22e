// A gang is a run of instances along x that share one stream of instructions, a lane each.
//
// A value that is the same in every lane is a scalar, and any other a vector. A Bool is an i32
// with all bits set or none, as SIMD comparisons leave it; a vector of them is a mask.
#pragma once

#include "backend/cpu/emit/assembler.h"
#include "backend/cpu/target.h"
#include "ir/type.h"

namespace freshet::backend::cpu {

// What code may rely on.
struct Machine {
  const InstructionSet& instructions;
  std::function<bool(const std::string& function)> can_link;
};

// The form of one lane.
Form form_of(ir::Type type);

class Gang {
 public:
  Gang(Assembler& assembler, const Machine& host, uint32_t lane_count)
      : code(assembler), machine(host), lanes(lane_count) {}

  Assembler& code;
  const Machine& machine;
  const uint32_t lanes;

  Reg widen(const Reg& value) const { return code.splat(value, lanes); }
  // first, first + 1 and so on.
  Reg ramp(const Reg& first) const;

  // Between Bools and LLVM's i1.
  Reg truth(const Reg& boolean) const;
  Reg boolean(const Reg& truth) const;

  // These give an i1.
  Reg any(const Reg& mask) const;
  Reg all(const Reg& mask) const;

  // A copy on the stack, from which a lane that is chosen at run time can be read.
  struct Spilled {
    Form element;
    Reg place;
  };
  Spilled spill(const Reg& value) const;
  Reg place_of(const Spilled& spilled, const Reg& lane) const;
  Reg lane_of(const Spilled& spilled, const Reg& lane) const;

  // Loops, as opposed to repeated code, over the lanes in order. A lane's number is an i64.
  void for_each_lane(const std::function<void(const Reg& lane)>& body) const;
  void for_each_active_lane(const Reg& mask,
                            const std::function<void(const Reg& lane)>& body) const;

 private:
  Reg sign_bits(const Reg& mask) const;
  Reg narrowed(std::string_view op, Reg mask) const;
};

}  // namespace freshet::backend::cpu
