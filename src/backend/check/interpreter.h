// Runs a kernel one instance at a time, in row-major order. It favours being obviously right.
#pragma once

#include "backend/check/bytecode.h"
#include "plan/launch.h"

namespace freshet::backend::check {

class Interpreter {
 public:
  explicit Interpreter(std::shared_ptr<const ir::Kernel> kernel);

  // Inputs may have any shape. Allocates nothing.
  void run(const plan::Step& step);

 private:
  using Position = plan::Extents;

  void reduce();
  void push_instance();
  void fold_last_two();

  void perform(const Routine& routine);
  void access(const Code& code);

  const plan::Operand& operand(uint32_t slot) const;
  Position input_position(uint32_t slot) const;
  Position subscripts(const Code& code, size_t first_arg) const;
  uint64_t& array_element(const Code& code);
  uint64_t load(uint32_t slot, uint32_t field, const Position& position) const;
  void store(uint32_t slot, uint32_t field, const Position& position, uint64_t bits) const;
  std::byte* locate(uint32_t slot, uint32_t field, const Position& position) const;

  std::shared_ptr<const ir::Kernel> kernel_;
  Bytecode bytecode_;
  std::vector<uint64_t> registers_;
  std::vector<std::vector<uint64_t>> arrays_;
  std::vector<uint64_t> partials_;  // a stack of a reduction's partial results, field by field
  const plan::Step* step_ = nullptr;
  Position position_{};
};

}  // namespace freshet::backend::check
