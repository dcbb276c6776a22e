// The calls that pass the adjoints of one call's results back to its operands.
#pragma once

#include <memory>

#include "grad/adjoint.h"
#include "grad/contractions.h"
#include "grad/program.h"
#include "grad/transposed.h"

namespace freshet::grad {

// Takes some of a temporary to the operand that it serves.
struct Spread {
  ir::Box part;
  ir::Shape folded;  // unless this is the part's shape, it is first summed to this
  Transposed gather;

  bool is_folded() const { return !folded.is_congruent(part.shape); }
};

struct Pullback {
  struct Temporary {
    uint32_t port;  // that it serves
    const ir::Layout* layout = nullptr;
    std::vector<Spread> spreads;
    // Then they take the call's scalars too, and these of its operands.
    bool is_weighted = false;
    std::vector<uint32_t> weight_ports = {};
  };

  const Adjoint* adjoint;              // its code says which operands are needed
  Code* code = nullptr;                // that is run in place of that (weights.h)
  std::vector<Temporary> temporaries;  // by the routes' numbers
  std::span<const Contraction> contractions;
  ir::Shape common_shape = {};  // as they take it
};

// The step is a call. Calls that differ only in scalars which decide no index share the result.
// Throws NoDerivative.
std::shared_ptr<const Pullback> pullback_of(const Step& step, std::span<const Varies> given,
                                            const std::vector<bool>& seeded);

}  // namespace freshet::grad
