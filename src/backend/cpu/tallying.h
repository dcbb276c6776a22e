// Gives each thread its own copy of a kernel's tallies (ir/analysis/tallies.h), which it updates
// with plain instructions. The copies are folded into the tallies when all instances have run.
#pragma once

#include "backend/cpu/executable.h"
#include "backend/cpu/team.h"
#include "ir/analysis/tallies.h"

namespace freshet::backend::cpu {

// Bit n says that the step should have copies of the kernel's n-th tally.
uint8_t choose_private_tallies(const ir::Kernel& kernel, const plan::Step& step,
                               const Resources& resources);

class Tallying {
 public:
  // Nothing if the effort is not enough.
  static std::optional<Tallying> obtain(const ir::Kernel& kernel, uint8_t chosen, Library& library,
                                        Effort effort);

  const Blueprint& blueprint() const { return executable_.blueprint; }
  void run(const plan::Step& step, const Team& team, const Resources& resources) const;

 private:
  struct Copied {
    void clear(std::byte* copy, uint64_t cells) const;
    // Folds so many cells of a copy into the tally.
    void fold(const plan::Operand& tally, const std::byte* copy, uint64_t first,
              uint64_t count) const;

    ir::Param param;
    std::vector<std::optional<ir::Atomic>> kinds;
  };

  Tallying(Executable executable, std::vector<Copied> copied)
      : executable_(std::move(executable)), copied_(std::move(copied)) {}

  Executable executable_;
  std::vector<Copied> copied_;
};

}  // namespace freshet::backend::cpu
