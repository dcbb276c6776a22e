// A sweep in machine code, run tile by tile.
#pragma once

#include "backend/cpu/sweep/tiles.h"
#include "backend/cpu/team.h"

namespace freshet::backend::cpu {

class Sweep {
 public:
  // Nothing if the effort does not suffice.
  static std::optional<Sweep> obtain(const ir::Kernel& kernel, Library& library, Effort effort);

  const Pipeline& pipeline() const { return pipeline_; }
  const Executable& executable(size_t phase) const { return executables_[phase]; }
  const Load& load() const { return load_; }
  bool has_loops() const;
  uint32_t widest_gang() const;
  // Where the partial results of this phase's total start, after so many for each earlier total.
  uint64_t partials_offset(size_t phase, uint64_t count) const;

  void run(const plan::Step& step, const Team& team, const Resources& resources) const;

 private:
  Sweep(Pipeline pipeline, std::vector<Executable> executables, bool needs_tree);
  TileSet tiles_of(const plan::Step& step, const Resources& resources) const;

  Pipeline pipeline_;
  std::vector<Executable> executables_;
  Load load_{};
};

}  // namespace freshet::backend::cpu
