// The loops of a kernel whose terms a crew could compute, whatever its size.
#pragma once

#include <deque>

#include "backend/gpu/schedule/crews/crew.h"
#include "ir/analysis/terms.h"
#include "ir/analysis/walks.h"

namespace freshet::backend::gpu::schedule::crews {

// It is at the top of the kernel, or under branches alone.
struct SplitLoop {
  const ir::Instr* instr;
  ir::CountedLoop counted;
  ir::Terms terms;
  bool is_ragged;               // instances may differ in their trips
  std::vector<ir::Walk> walks;  // of each of the terms' gathers

  bool has(ir::Walk walk) const;
  bool is_taken_by(const Crew& crew) const { return crew.takes_all || has(ir::Walk::Apart); }
};

class Survey {
 public:
  // It must be that `can_jam(kernel)`. Successive instances lie along the axis.
  Survey(const ir::Kernel& kernel, uint32_t axis);
  Survey(const Survey&) = delete;
  Survey& operator=(const Survey&) = delete;

  const std::deque<SplitLoop>& loops() const { return loops_; }
  // A loop from one entry of a table to another, as along a compressed row; null if there is none.
  const SplitLoop* compressed_rows() const;

  // Whether every thread of a crew has the same value, on the same trip, without being told.
  bool is_common(ir::Value value) const { return common_[value.id]; }
  // Whether it follows from the position in a few steps, and so can be had for any instance.
  bool follows_from_position(ir::Value value) const;

  const ir::Strides& strides() const { return strides_; }
  const ir::Instr* definition(ir::Value value) const { return definitions_[value.id]; }

 private:
  void visit(const ir::Block& block);
  void visit_loop(const ir::Instr& loop);
  bool are_common(const ir::Values& values) const;

  std::vector<const ir::Instr*> definitions_;
  ir::Strides strides_;
  std::vector<bool> common_;
  std::deque<SplitLoop> loops_;
};

// In shared memory.
uint32_t words_in(const ir::Values& values);

}  // namespace freshet::backend::gpu::schedule::crews
