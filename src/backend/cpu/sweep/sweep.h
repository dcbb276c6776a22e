// A sweep in machine code, run tile by tile.
#pragma once

#include "backend/cpu/sweep/tiling.h"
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

  void run(const plan::Step& step, const Team& team, const Resources& resources) const;

 private:
  Sweep(Pipeline pipeline, std::vector<Executable> executables);

  Pipeline pipeline_;
  std::vector<Executable> executables_;
  Load load_{};
};

}  // namespace freshet::backend::cpu
