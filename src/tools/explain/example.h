// A call of one kernel that is never run.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "backend/device.h"
#include "lang/signature.h"
#include "plan/stencils.h"
#include "tools/explain/explain.h"

namespace freshet::tools {

// By default the space has 2^24 instances and as many axes as the kernel looks along. Streams have
// its shape, and a constant that decides where a gather looks is taken to be its width.
class Example {
 public:
  // Throws Error if a setting is not a number.
  Example(const ir::Kernel& lowered, const lang::KernelSignature& signature,
          const Inquiry& inquiry);
  Example(const Example&) = delete;
  Example& operator=(const Example&) = delete;

  const plan::Routine& routine() const { return routine_; }
  const ir::Kernel& kernel() const { return *routine_.code(); }
  plan::Launch launch() const { return {routine_.launch_kind(), {routine_.code()}}; }
  const plan::Step& step() const { return step_; }
  // What the planner would make of it in a sweep.
  const plan::Stage& stage() const { return *stage_; }
  // "<4096, 4096>, with size = 4096"
  std::string description() const;

 private:
  void set_constants(const Inquiry& inquiry);
  void add_operand(const ir::Param& param, std::span<const uint32_t> sizes);

  plan::Routine routine_;
  backend::Buffer memory_;
  std::vector<plan::Operand> operands_;
  std::map<std::string, double> constants_;
  plan::Step step_;
  plan::Window window_;
  plan::Stencils stencils_;
  const plan::Stage* stage_ = nullptr;
};

}  // namespace freshet::tools
