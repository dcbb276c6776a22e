// A call of one kernel that is never run.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "backend/device.h"
#include "lang/signature.h"
#include "plan/forms.h"
#include "tools/explain/explain.h"

namespace freshet::tools {

// By default it has 2^24 instances and as many axes as the kernel looks along.
plan::Shape example_space(const ir::Kernel& kernel, const Inquiry& inquiry);

// Streams have the shape of its space, and a constant that decides where a gather looks is taken to
// be the width.
class Example {
 public:
  // Throws Error if a setting is not a number.
  Example(const ir::Kernel& lowered, const lang::KernelSignature& signature,
          const Inquiry& inquiry);
  Example(const Example&) = delete;
  Example& operator=(const Example&) = delete;

  const graph::Routine& routine() const { return routine_; }
  const ir::Kernel& kernel() const { return *routine_.code(); }
  plan::Launch launch() const { return plan::launch_of(routine_); }
  const plan::Step& step() const { return step_; }
  std::span<const uint64_t> scalars() const { return plan_.graph.scalars; }
  // What the planner would make of it in a sweep.
  const plan::Form& stencil() const { return stencil_; }
  // "<4096, 4096>, with size = 4096"
  std::string description() const;

 private:
  void guess_constants();
  void set_constants(const Inquiry& inquiry);
  void find_stencil();
  void add_operand(const ir::Param& param, std::span<const uint32_t> sizes);

  graph::Routine routine_;
  backend::Buffer memory_;
  std::vector<plan::Operand> operands_;
  std::map<std::string, double> constants_;
  plan::Step step_;
  plan::Plan plan_;
  plan::Forms forms_;
  plan::Form stencil_ = {};
};

}  // namespace freshet::tools
