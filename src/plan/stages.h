// Describes routines to a device, for its estimates.
#pragma once

#include <unordered_map>
#include <vector>

#include "graph/routine.h"
#include "plan/group.h"

namespace freshet::plan {

// Each gather is taken to be far, and each gathered operand to be read once.
Stage stage_of(const graph::Routine& routine);

// How many of the first stages should share one pass through memory. Under 2, none should. The
// surcharge is for each stage of a sweep.
size_t sweep_length(const Estimate& estimate, std::span<const Stage> stages, const ir::Shape& space,
                    double surcharge = 0);

// Remembers a device's answers, since a loop asks the same again and again.
class Costs {
 public:
  explicit Costs(Estimate estimate) : estimate_(std::move(estimate)) {}

  const Stage& stage(const graph::Routine& routine);
  double of(const Group& group) const { return estimate_(group); }
  double of_map(const Stage& stage, const ir::Shape& space) const {
    return estimate_({{&stage, 1}, space});
  }
  double of_map(const graph::Routine& routine, const ir::Shape& space) {
    return of_map(stage(routine), space);
  }
  double of_link(const Stage& stage, const ir::Shape& space) const {
    return estimate_({.stages = {&stage, 1}, .space = space, .is_link = true});
  }
  // With a launch for each stencil.
  double of_maps(std::span<const Stage> stages, const ir::Shape& space) const;
  double of_sweep(std::span<const Stage> stages, const ir::Shape& space);
  size_t sweep_length(std::span<const Stage> stages, const ir::Shape& space, double surcharge);

 private:
  struct Sweep {
    std::vector<Stage> stages;
    ir::Shape space;
    double seconds;
  };

  Estimate estimate_;
  std::unordered_map<uint32_t, Stage> stages_;  // by routine
  std::vector<Sweep> sweeps_;                   // the latest last
};

}  // namespace freshet::plan
