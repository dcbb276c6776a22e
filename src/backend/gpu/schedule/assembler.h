// Builds a thread kernel, which ends up with only the buffers and arguments that its code uses.
#pragma once

#include <array>
#include <memory>
#include <optional>

#include "backend/gpu/schedule/thread_kernel.h"
#include "ir/builder.h"

namespace freshet::backend::gpu::schedule {

class Assembler : public ir::Builder {
 public:
  Assembler(ir::FloatMode mode, uint32_t group_size);

  uint32_t group_size() const { return group_size_; }

  // The slot of a Buffer parameter.
  uint32_t buffer(const Binding& binding);
  ir::Value argument(const Quantity& quantity);
  // One that only the emitter will use.
  void keep_argument(const Quantity& quantity);

  // One of the kernel's two Shared arrays of U32, made at least this long.
  uint32_t shared_words(uint32_t length, uint32_t which = 0);

  // These count in `type`.
  ir::Value thread(ir::Type type);
  ir::Value group(ir::Type type);

  // Integer arithmetic with a constant.
  ir::Value with(ir::Op op, ir::Value value, int64_t constant) {
    return apply(op, {value, integer(value.type, constant)});
  }

  // Runs `step` for `first`, `first + stride` and so on, below `end`.
  void count(ir::Value first, ir::Value end, ir::Value stride,
             const std::function<void(ir::Value)>& step);

  Traits& traits() { return traits_; }

  ThreadKernel finish();

 private:
  Assembler(std::unique_ptr<ir::Kernel> code, uint32_t group_size);

  std::unique_ptr<ir::Kernel> code_;
  uint32_t group_size_;
  Traits traits_;
  std::vector<Binding> bindings_;
  std::vector<Quantity> quantities_;
  std::vector<uint32_t> kept_fields_;
  std::array<std::optional<uint32_t>, 2> shared_words_;
};

}  // namespace freshet::backend::gpu::schedule
