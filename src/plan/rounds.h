// Orders a plan's tasks. Large ones run in the order given, which bounds memory. Small ones wait
// until a large one needs them, and then run as one batch for each level of their dependences.
//
//   v1 = f(v0)        small
//   v3 = big(v2)      large          round 0: big
//   v4 = g(v0)        small    ->    round 1: f and g, as a batch
//   v5 = h(v1, v4)    small          round 2: h
#pragma once

#include <span>
#include <vector>

#include "plan/dependence.h"

namespace freshet::plan {

class Rounds {
 public:
  void begin(Draft& draft, const Dependences& dependences, bool batches);
  // The task stands for these calls, and comes after all that they depend on.
  void add(const Task& task, std::span<const uint32_t> calls);
  void end() { release_waiting(); }

 private:
  // Where a call went: into a round, or among the small tasks that wait for company.
  struct Placement {
    uint32_t index = kNone;  // the round, or the level among the waiting
    bool is_waiting = false;
  };
  struct Waiting {
    Task task;
    uint32_t level;
  };

  void add_round(const Task& task, std::span<const uint32_t> calls);
  void release_waiting();

  Draft* draft_ = nullptr;
  const Dependences* dependences_ = nullptr;
  bool batches_ = false;
  std::vector<Placement> placements_;  // by call
  std::vector<Waiting> waiting_;
  std::vector<uint32_t> waiting_calls_;
  uint32_t waiting_levels_ = 0;
  uint64_t waiting_bytes_ = 0;      // of temporaries that the waiting keep alive
  std::vector<bool> is_waited_on_;  // by value
  uint32_t overlap_start_ = 0;
};

}  // namespace freshet::plan
