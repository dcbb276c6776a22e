// Reverse mode, from kernel to kernel. An instance computes what it did again, without writing it,
// and passes the adjoints of its results back to all that it read.
//
//   b = c * a[x - 1]     ->     dc = db * a[x - 1];  temporary = db * c
#pragma once

#include <set>

#include "grad/routes.h"

namespace freshet::grad {

struct Adjoint {
  struct Extra {
    enum class Kind : uint8_t {
      Seed,       // the adjoint of what the call wrote to the port
      Returned,   // the same, which it turns into that of what the port held before
      Own,        // an Output that receives the adjoint of what was read from it
      Atomic,     // a Scatter to which that is added
      Temporary,  // an Output; `number` is one of the routes' temporaries
    };

    Kind kind;
    uint32_t number;  // the port
  };

  // It has the kernel's parameters, of which it writes none, and then the extras.
  Code* code;
  std::vector<Extra> extras;
  // For each choice of each gather, the field of its temporary, unless it has no adjoint.
  std::vector<std::vector<std::optional<uint32_t>>> fields;
};

// The reads of a scatter that may see what their own instance has written.
std::set<const ir::Instr*> reads_after_writes(const ir::Kernel& kernel);

// `seeded` says of each port whether what the call wrote there has an adjoint. No two instances
// store to one element of a scatter (see restate.h). Throws NoDerivative.
const Adjoint& adjoint_of(const Routes& routes, std::span<const Varies> given,
                          const std::vector<bool>& seeded);

}  // namespace freshet::grad
