// Takes the factors that all instances share out of an adjoint's temporaries, and leaves them to
// the transposed gather. So a filter or a stencil of high order still passes on only one field.
// A mask that follows from the position, as at a border of zeros, moves likewise.
//
//   terms = {db * w[0], db * w[1]}               terms = db
//   da = terms[x + 1].0 + terms[x].1      ->     da = terms[x + 1] * w[0] + terms[x] * w[1]
#pragma once

#include <span>

#include "grad/adjoint.h"
#include "ir/builder.h"

namespace freshet::grad {

struct Factor {
  ir::Op op;     // Mul, Div or Neg; or a mask, which passes where `by` holds (And) or fails (Not)
  ir::Value by;  // in the adjoint as it was
  bool keeps_zero;  // it may be infinite, or no number
};

// What became of one field of a temporary: another, which is to be taken times these in turn.
struct Weight {
  uint32_t field;
  std::vector<Factor> factors;
};

struct Unweighted {
  Code* code;                                // with the parameters of the adjoint
  std::vector<std::vector<Weight>> weights;  // by extra and field; none where nothing has changed
};

// `movable` says of each extra whether it is a temporary that is spread as soon as it is written.
const Unweighted& unweighted(const Adjoint& adjoint, const std::vector<bool>& movable);

// The operands of the call that the factors are read from.
std::vector<uint32_t> ports_of(const ir::Kernel& adjoint, std::span<const Weight> weights);

// Computes factors in another kernel, to which it adds those operands and all the call's scalars.
class Weigher {
 public:
  Weigher(const ir::Kernel& adjoint, std::span<const Weight> weights, ir::Builder& builder);

  // Whether its masks pass the term of the instance at this place in the temporary, parameter 0.
  ir::Value passes(const Weight& weight, const ir::Values& place);
  // With its other factors. `sum` may be none.
  ir::Value add(ir::Value sum, ir::Value term, const Weight& weight);

 private:
  ir::Value copy_of(ir::Value value);

  ir::Builder& b_;
  std::vector<const ir::Instr*> definitions_;
  std::vector<uint32_t> slots_;  // by the adjoint's
  ir::Values copies_;            // by id
  ir::Values place_;
};

}  // namespace freshet::grad
