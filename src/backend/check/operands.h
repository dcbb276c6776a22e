// The memory of one step, element by element.
#pragma once

#include "backend/check/instance.h"

namespace freshet::backend::check {

// Parameters are named by slot. The kernel and the step must outlive it.
class Operands {
 public:
  explicit Operands(const ir::Kernel& kernel) : kernel_(&kernel) {}

  void bind(const plan::Step& step) { step_ = &step; }

  const plan::Shape& space() const { return step_->space; }
  const plan::Operand& operator[](uint32_t slot) const {
    return step_->operands[kernel_->params[slot].binding];
  }
  uint64_t scalar(uint32_t slot, uint32_t field) const;

  // The element of an Input or Output that the instance at this position has.
  Position own_element(uint32_t slot, const Position& position) const;
  // The element that a gather or scatter reaches, after clamping.
  Position subscripted(const Code& code, const Instance& instance) const;

  std::byte* locate(uint32_t slot, uint32_t field, const Position& element) const;
  uint64_t load(uint32_t slot, uint32_t field, const Position& element) const;
  void store(uint32_t slot, uint32_t field, const Position& element, uint64_t bits) const;

 private:
  const ir::Kernel* kernel_;
  const plan::Step* step_ = nullptr;
};

}  // namespace freshet::backend::check
