// Which values of a program vary with some sources, and what stands in their derivatives' way.
#pragma once

#include <map>

#include "grad/program.h"
#include "grad/variation.h"

namespace freshet::grad {

class Activity {
 public:
  // Throws NoDerivative if the targets may depend on the sources by way of the host.
  Activity(const Program& recorded, std::span<const End> sources, std::span<const End> targets,
           bool is_for_adjoint);

  // With its varying calls restated (restate.h). The recorded values keep their numbers.
  const Program& program() const { return program_; }

  Varies varies(uint32_t value) const { return value != kNone ? varies_[value] : Varies(); }
  bool has_derivative(uint32_t value) const { return varies(value).reals; }
  // By operand, of what it reads.
  std::vector<Varies> given_to(const Step& step) const;
  // Whether any of its results has its derivative from its operands.
  bool passes_derivatives(const Step& step) const;
  // For a step through which a derivative must pass. Throws NoDerivative if none can.
  void require_passage(uint32_t step) const;
  // Throws NoDerivative if nothing has told.
  const ir::Layout& layout_of(uint32_t value) const;

 private:
  bool is_worth_restating(const Step& step) const;
  void append(Step step);
  void follow_call(const Step& step);
  void follow_copy(const Step& step);
  void follow_rule(const Step& step);
  void block(const Step& step, std::string reason);
  void check_rule(const Program& recorded, uint32_t number);
  void check_leaks(std::span<const End> targets) const;

  Program program_;
  std::vector<Varies> varies_;
  std::map<uint32_t, std::string> obstacles_;  // by step
};

}  // namespace freshet::grad
