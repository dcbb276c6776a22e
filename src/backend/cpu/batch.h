// Many small steps, each with the executable of its kernel.
#pragma once

#include "backend/cpu/team.h"

namespace freshet::backend::cpu {

void run_small_steps(std::span<const Executable> executables, plan::Steps steps, Runner& runner);

// The commonest steps in a fifth of the bytes, for handing them to another core: those over one
// row, with nothing but streams and scalars.
class Lines {
 public:
  static bool can_hold(const Blueprint& blueprint);
  static bool can_hold(const plan::Step& step) {
    return step.space.count() == step.space.extents[0];
  }

  // The executables must outlive this.
  void assign(std::span<const Executable> executables, plan::Steps steps);
  uint64_t size() const { return lines_.size(); }
  void run(uint64_t first, uint64_t count, Runner& runner) const;

 private:
  struct Line {
    uint32_t kernel;
    uint32_t length;
    uint32_t first_stream;
    uint32_t first_scalar;
  };

  std::span<const Executable> executables_;
  std::vector<Line> lines_;
  std::vector<std::byte*> streams_;  // in the order of each blueprint's
  std::vector<std::byte> scalars_;
};

}  // namespace freshet::backend::cpu
