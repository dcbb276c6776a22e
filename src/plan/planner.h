// From a window of calls to a list of launches.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "plan/clusters.h"
#include "plan/cut.h"
#include "plan/dependence.h"
#include "plan/fusion.h"
#include "plan/window.h"

namespace freshet::plan {

// One call to run: a recorded one, or a merged one that stands for several.
struct Task {
  uint32_t call;
  uint32_t first_member;  // the recorded calls, in Plan::members
  uint32_t member_count;
};

// One task, or a batch of small independent ones.
struct Round {
  uint32_t first_task;
  uint32_t task_count;
  // It depends on no round back to and including the last one of which this is false.
  bool may_overlap;
};

struct Plan {
  std::vector<Round> rounds;
  std::vector<Task> tasks;
  std::vector<uint32_t> members;

  std::span<const Task> tasks_of(const Round& round) const {
    return {tasks.data() + round.first_task, round.task_count};
  }
  std::span<const uint32_t> members_of(const Task& task) const {
    return {members.data() + task.first_member, task.member_count};
  }
};

// Takes time linear in the window, and in the steady state allocates nothing.
class Planner {
 public:
  // With no limits it merges nothing.
  explicit Planner(std::optional<MergeLimits> limits);

  // Whether all its calls will be one batch, or it has just one. Such a window needs no fates.
  bool is_one_batch(const Window& window) const {
    return window.is_loose && !window.has_dead_values &&
           (window.calls.size() == 1 || (fusion_ && window.large_calls == 0));
  }
  // Appends merged calls to the window. The plan is valid until the next one is made.
  const Plan& plan(Window& window);
  // Not found for a loose window with no dead values, where they would say nothing.
  const Dependences& dependences() const { return dependences_; }
  // Why, in the last plan, a call did not merge with one that it has an edge to. Neither is a copy.
  Obstacle obstacle(const Window& window, uint32_t earlier, uint32_t later);

 private:
  // Where a call went: into a round, or among the small tasks that wait for company.
  struct Placement {
    uint32_t index = 0;  // the round, or the level among the waiting
    bool is_waiting = false;
    Obstacle cut = Obstacle::None;  // why its task ended before its cluster did
  };
  struct Waiting {
    Task task;
    uint32_t level;
  };

  const Plan& plan_as_one_batch(const Window& window);
  const Plan& plan_needed_as_one_batch();
  void divide(Window& window, std::span<const uint32_t> cluster);
  Cut choose_stages(const Window& window, std::span<const uint32_t> cluster, Cut limit);
  size_t first_stencil_edge(std::span<const uint32_t> calls) const;
  void add(const Window& window, uint32_t call, std::span<const uint32_t> members);
  void add_round(const Task& task);
  void release_waiting();

  std::optional<Fusion> fusion_;
  Stencils stencils_;
  Dependences dependences_{stencils_};
  Clusters clusters_;
  Plan plan_;
  Plan one_batch_;                     // task n is call n, so only its round ever changes
  std::vector<Placement> placements_;  // by call
  std::vector<Waiting> waiting_;
  std::vector<const Routine*> stages_;
  std::vector<SweepStage> sweep_stages_;
  uint32_t waiting_levels_ = 0;
  uint64_t waiting_bytes_ = 0;      // of temporaries that the waiting keep alive
  std::vector<bool> is_waited_on_;  // by value
  uint32_t overlap_start_ = 0;
};

}  // namespace freshet::plan
