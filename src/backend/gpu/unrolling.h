// The loops that the device's compiler would unroll badly if left to itself.
#pragma once

#include <vector>

#include "backend/gpu/schedule/thread_kernel.h"

namespace freshet::backend::gpu {

class Unrolling {
 public:
  explicit Unrolling(const schedule::ThreadKernel& threads)
      : threads_(threads), definitions_(ir::definitions(threads.code)) {}

  // How far to unroll the loop, or 0 to leave that to the compiler.
  uint32_t factor(const ir::Instr& loop) const;

 private:
  bool counts_from_loaded_start(const ir::Instr& loop) const;
  // Null unless this operation makes the value. Casts are looked through.
  const ir::Instr* made_by(ir::Op op, ir::Value value) const;

  const schedule::ThreadKernel& threads_;
  std::vector<const ir::Instr*> definitions_;
};

}  // namespace freshet::backend::gpu
