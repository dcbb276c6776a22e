// Cuts a kernel with Folds into passes over a row, and chooses what is held from one to the next.
//
//   %1 = read @0                   phase 0:  %1        holds %1    folds %2
//   %2 = fold %1            ->     phase 1:  %3        holds %3    folds %4
//   %3 = exp (%1 - %2)             phase 2:  write
//   %4 = fold %3
//   write @1 (%3 / %4)
#pragma once

#include <span>
#include <vector>

#include "ir/kernel.h"

namespace freshet::ir {

// Instructions at the top level of a body, in order.
using Slice = std::vector<const Instr*>;

struct RowPhase {
  Values taken;   // from earlier phases
  Values shared;  // costly, and alike for a whole row; only where arithmetic is held
  Slice instrs;   // the last phase has all the Writes of Outputs, and may be empty
  Values held;    // for later ones
  Slice folds;    // which end it

  Values given() const {
    Values all = taken;
    all.insert(all.end(), shared.begin(), shared.end());
    return all;
  }
};

enum class Holding : uint8_t {
  Reads,       // no stream is read twice
  Arithmetic,  // streams stay in a cache, and only costly arithmetic is not repeated
};

class RowPhases {
 public:
  RowPhases(const Kernel& kernel, Holding holding);

  std::span<const RowPhase> phases() const { return phases_; }
  const Slice& target_writes() const { return target_writes_; }
  // The last phase that takes a held value.
  size_t last_use(Value held) const { return last_uses_[held.id]; }

  // These instructions and all that they need, but for the results of Folds and the `given` values.
  Slice slice_for(std::span<const Instr* const> roots, const Values& wanted = {},
                  const Values& given = {}) const;
  // What the block of a Fold needs from outside itself, which is the same for all instances.
  Slice slice_for_combine(const Instr& fold) const;

 private:
  // Of an instruction and all that it needs, as far as the values that are held.
  struct Cost {
    uint32_t instrs = 0;
    bool varies = false;  // within a row
    bool follows_fold = false;
  };

  void assign_folds();
  void choose_held(size_t phase, Holding holding);
  std::vector<Cost> costs_of_repeating(Holding holding) const;

  const Kernel& kernel_;
  std::vector<Values> uses_;          // by instruction: its operands, and those of its blocks
  std::vector<uint32_t> makers_;      // by value: the instruction at the top level, if any
  std::vector<size_t> first_phases_;  // by instruction
  std::vector<size_t> last_uses_;     // by value; 0 unless it is held
  std::vector<RowPhase> phases_;
  Slice target_writes_;
};

}  // namespace freshet::ir
