// Gives a thread several instances: all their loads first, then their work, then their stores.
#pragma once

#include "backend/gpu/schedule/instance.h"

namespace freshet::backend::gpu::schedule {

class Expander {
 public:
  explicit Expander(ThreadFrame& frame) : frame_(frame), analysis_(frame) {}

  // Runs an instance at each site, and returns what each yields. The sites come in runs of
  // `run_length` neighbours; the variant's alignment must hold for the start of each run.
  std::vector<ir::Values> run(std::span<const InstanceSite> sites, uint32_t run_length = 1);
  ir::Values run(const InstanceSite& site) { return run({&site, 1}).front(); }

  // One application of the reduction.
  ir::Values combine(const ir::Values& earlier, const ir::Values& later);

 private:
  // The instances of one run.
  struct Neighbours {
    std::span<Instance> instances;
    InstanceSite first;
  };

  void read(const Neighbours& run, bool guarded);
  void write(const Neighbours& run, bool guarded);
  void run_guarded(const Neighbours& run);
  void send_increments(const Neighbours& run, uint32_t param, const Run& memory);
  ir::Value differs(const Neighbours& run, uint32_t param);

  ThreadFrame& frame_;
  Analysis analysis_;
};

}  // namespace freshet::backend::gpu::schedule
