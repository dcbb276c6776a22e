// The derivative of each arithmetic operation. Both modes multiply by the same partial derivatives,
// so they have the same rules:
//  - a derivative that is zero stays zero, even times an infinity or a NaN. So nothing leaks from a
//    branch that was not taken, whether it is an If, a Select or a later kernel that ignores it;
//  - equal operands of Min and Max share the derivative, and Abs has none at 0. Nor has a length.
#pragma once

#include "grad/code.h"
#include "ir/algebra.h"
#include "ir/rewriter.h"

namespace freshet::grad {

// No Value stands for a derivative of zero.
class Calculus {
 public:
  Calculus(const ir::Kernel& source, ir::Builder& builder);

  ir::Value real(ir::Type type, double value);
  ir::Value or_zero(ir::Value derivative, ir::Type type);
  ir::Value apply(ir::Op op, ir::Values args);
  ir::Value convert(ir::Type type, ir::Value value);
  ir::Value sum(ir::Value a, ir::Value b);

  // All that is built in a nested block must be built through this.
  void inside(ir::Block& block, const std::function<void()>& fill);

  // The values of the source from which arithmetic of the source has its derivative. None if it
  // makes a float from the bits of others, which is to be refused if that derivative is needed.
  ir::Values operands_of(const ir::Instr& instr) const;
  [[noreturn]] void refuse(const ir::Instr& instr) const;
  ir::Values copies_of(const ir::Values& operands, const ir::Rewriter& primal);
  // `derivative` times that of `result` by one of `operands`, which are such copies.
  ir::Value chain(const ir::Instr& instr, const ir::Values& operands, ir::Value result, size_t by,
                  ir::Value derivative);

 private:
  ir::Value real_behind(ir::Value bits, ir::Type type) const;
  bool is_sum_of_squares(ir::Value value) const;
  ir::Value times(ir::Value derivative, ir::Value factor, ir::Op op = ir::Op::Mul);
  ir::Value slope(ir::Op op, ir::Value x, ir::Value result);
  ir::Value chain_of_two(ir::Op op, ir::Value a, ir::Value b, ir::Value result, bool is_by_first,
                         ir::Value derivative);

  const ir::Kernel& source_;
  std::vector<const ir::Instr*> definitions_;
  ir::Builder& builder_;
  ir::Algebra algebra_;
};

}  // namespace freshet::grad
