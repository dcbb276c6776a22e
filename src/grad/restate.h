// Restates a call as others that are easier to differentiate. They stand in for its derivative
// only, so its own values keep their bits.
//
//   a reduction by +                its terms, and their sum
//   by min or max                   the same, where equal extremes share the result
//   any other                       its terms, and maps that combine them in pairs
//   stores to a scatter             a call in which instances claim the elements that they have
//                                   won, and one in which only those store
//   the same, if it also rereads    itself, and a check that no instances share an element
//   a write to most of a stream     a map over all of it, whose adjoint can be swept
#pragma once

#include <optional>

#include "grad/program.h"

namespace freshet::grad {

// The steps to take in place of a call, which make its values and some that are added to the
// program. Empty if it is best left as it is.
std::vector<Step> restated(Program& program, const Step& call, bool is_for_adjoint);

// For those that do the restating.
class Restatement {
 public:
  Restatement(Program& program, const Step& call) : program_(program), call_(call) {}

  const Step& call() const { return call_; }
  const Version& value(uint32_t number) const { return program_.values[number]; }
  uint32_t add_value(const Form& form, const ir::Layout* layout) {
    return program_.add_value(form, layout);
  }
  Operand reading(uint32_t number) const { return {number, kNone, value(number).form.whole()}; }
  Operand writing(uint32_t number) const { return {kNone, number, value(number).form.whole()}; }

  // Like the call, but it makes new values.
  Step twin();
  // The reference lasts until the next is added.
  Step& add(Step step);
  Step& add(Step::Kind kind, Code* code, const ir::Shape& space, std::vector<Operand> operands);
  // Makes each of the call's values from those of two twins.
  void graft(const Step& contents, const Step& derivative);

  std::vector<Step> steps;

 private:
  Program& program_;
  const Step& call_;
};

void restate_reduction(Restatement& restatement);
// False if the kernel never reads a scatter after writing it.
bool restate_rereads(Restatement& restatement);
void restate_stores(Restatement& restatement);

}  // namespace freshet::grad
