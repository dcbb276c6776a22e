// Forward mode, from kernel to kernel: each float that varies is followed by its tangent.
//
//   b = a * c     ->     b = a * c;  db = da * c + a * dc
#pragma once

#include "grad/variation.h"

namespace freshet::grad {

struct Tangent {
  // It has the kernel's parameters, and then one like each of `ports` for its tangent.
  Code* code;
  std::vector<uint32_t> ports;
};

// The kernel is no reduction. Throws NoDerivative.
const Tangent& tangent_of(Code& code, std::span<const Varies> given);

// Throws NoDerivative unless this atomic on floats adds.
void require_addition(const ir::Kernel& kernel, const ir::Instr& atomic);

}  // namespace freshet::grad
