// Steps over one arena of memory, which can run on any device.
#pragma once

#include <cstring>
#include <deque>
#include <string_view>
#include <vector>

#include "backend/device.h"

namespace freshet::test {

using Bytes = std::vector<uint8_t>;
using KernelPointer = std::shared_ptr<const ir::Kernel>;

// The last kernel of some Brook text, simplified.
KernelPointer compile(std::string_view source);

plan::Shape shape(std::initializer_list<uint32_t> extents);

// How an operand lies in the arena.
struct Box {
  plan::Shape shape;
  uint32_t margin = 0;  // elements by which the enclosing array is larger along each axis
  uint32_t skew = 0;    // elements by which it starts past an aligned address
};

class Problem {
 public:
  // Adds a step. Its operands hold numbers that depend only on the parameter and the position.
  // Those past the end of `boxes` are like the last, and each scalar is a 32-bit word.
  Problem& add(const KernelPointer& kernel, const plan::Shape& space, std::vector<Box> boxes = {},
               const std::vector<int32_t>& scalars = {});

  // Replaces the first elements of an operand of the last step.
  template <class T>
  Problem& set(uint32_t operand, const std::vector<T>& values) {
    std::memcpy(&arena_[steps_.back().operands[operand].first.offset], values.data(),
                values.size() * sizeof(T));
    return *this;
  }

  // The arena after the steps have run, each alone or all as one batch.
  Bytes run(backend::Device& device, plan::LaunchKind kind = plan::LaunchKind::Map) const;

  // The first bytes of an operand of a step, in such an arena.
  Bytes operand(const Bytes& arena, size_t step, uint32_t operand, size_t bytes) const;

  // The steps, over an arena that starts at `base`. They last until the next call.
  std::vector<plan::Step> steps(plan::Address base) const;

 private:
  struct Stored {
    uint32_t kernel;
    plan::Shape space;
    std::vector<plan::Operand> operands;
    std::vector<int64_t> scalars;
  };

  plan::Operand place(const ir::Param& param, const Box& box);

  std::vector<KernelPointer> kernels_;
  std::vector<Stored> steps_;
  Bytes arena_;
  mutable std::deque<std::vector<plan::Operand>> bound_;
};

}  // namespace freshet::test
