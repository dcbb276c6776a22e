// Runs a kernel one instance at a time, in row-major order; in a group, each runs until it must
// wait for the others. It favours being obviously right.
#pragma once

#include "backend/check/observer.h"
#include "backend/check/operands.h"

namespace freshet::backend::check {

// What an atomic operation leaves in memory.
uint64_t atomically_updated(uint64_t old, const Code& code, const Instance& instance);

class Interpreter {
 public:
  explicit Interpreter(std::shared_ptr<const ir::Kernel> kernel);

  // Inputs may have any shape. Allocates nothing.
  void run(const plan::Step& step, Observer* observer = nullptr);
  // Only what gives one element of its outputs or its target. The kernel has no group size.
  void run_for(const Position& element, const plan::Step& step, Observer* observer);

  const ir::Kernel& kernel() const { return *kernel_; }
  const Bytecode& bytecode() const { return bytecode_; }
  // These two are meaningful during a run.
  const Operands& operands() const { return operands_; }
  uint64_t array_element(const Code& code, const Instance& instance) const;

 private:
  void run_group(std::span<Instance> group);
  void reduce(const Position& result);
  void fold_last_two();
  void push_partial(const Listing& listing);

  void start(const Listing& listing, Instance& instance);
  void resume(const Listing& listing, Instance& instance);
  uint64_t access(const Code& code, Instance& instance);
  uint64_t& array_place(const Code& code, Instance& instance);

  std::shared_ptr<const ir::Kernel> kernel_;
  Bytecode bytecode_;
  std::vector<Instance> instances_;  // one group's
  Arrays arrays_;                    // all but the private ones
  std::vector<uint64_t> partials_;   // a stack of a reduction's partial results, field by field
  Operands operands_;
  Observer* observer_ = nullptr;
};

}  // namespace freshet::backend::check
