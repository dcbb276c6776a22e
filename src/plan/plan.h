// A plan is data: the launches that run a graph, and any other graph of its structure for which
// the same facts hold.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "graph/graph.h"
#include "plan/obstacle.h"

namespace freshet::plan {

using graph::kNone;

// How many of a task's calls were merged in each of the ways that take more than splicing.
struct Rewrites {
  uint16_t inlined = 0;     // into a gather
  uint16_t lifted = 0;      // from a domain to the whole stream
  uint16_t factored = 0;    // from a line into rows
  uint16_t restricted = 0;  // from a coarse grid to the fine one of a sweep
  uint16_t recomputed = 0;  // after a total
};

// One node to run. If it is a merged one and has no code, its members run singly instead.
struct Task {
  uint32_t node;
  uint32_t first_member;  // in Plan::members
  uint32_t member_count = 1;
  // Nodes that run just before a merged one, and make only temporaries.
  uint32_t first_prelude = 0;
  uint32_t prelude_count = 0;
  float seconds_saved = 0;
  bool is_urgent = false;  // worth waiting for the compiler
  Rewrites rewrites;
};

// One task, or a batch of small independent ones, or a chain of small ones that run in order.
struct Round {
  uint32_t first_task;
  uint32_t task_count;
  // It depends on no round back to and including the last one of which this is false.
  bool may_overlap;
  bool is_chain = false;
};

struct Temporary {
  ir::Shape shape;
  uint32_t element_bytes;
  bool is_counted = false;  // in Plan::readers, so that it is freed like any other dead value
};

// Two recorded calls, of which the later depends on the earlier and is not in its launch.
struct Separation {
  uint32_t earlier;
  uint32_t later;
  Obstacle obstacle;
};

struct Plan {
  struct Link {
    uint32_t from;
    uint32_t to;
  };

  // The recorded graph with nodes added, and with values that share memory under one number.
  graph::Graph graph;
  std::vector<Round> rounds;
  std::vector<Task> tasks;
  std::vector<uint32_t> members;

  // Before anything runs, the contents of these values pass to those that are made in place of
  // them.
  std::vector<Link> moves;
  std::vector<Temporary> temporaries;  // numbered after the recorded values
  std::vector<uint32_t> readers;       // by value: the members' uses that read it
  std::vector<Separation> separations;
  std::vector<uint32_t> expanded;  // the collectives, whose calls are members in their place

  // What added nodes take from the recorded ones.
  std::vector<Link> copied_words;
  std::vector<Link> copied_spaces;
  // The facts that it rests on: the extents and boxes of these nodes, and these words of scalars.
  std::vector<uint32_t> measured_nodes;
  std::vector<uint32_t> deciding_words;

  std::span<const Task> tasks_of(const Round& round) const {
    return {tasks.data() + round.first_task, round.task_count};
  }
  std::span<const uint32_t> members_of(const Task& task) const {
    return {members.data() + task.first_member, task.member_count};
  }
  bool is_merged(const Task& task) const { return task.node != members[task.first_member]; }

  // Both take a graph with the same key.
  bool holds_for(const graph::Graph& recorded) const;
  void take_arguments_of(const graph::Graph& recorded);

  // Keeps its memory.
  void start_from(const graph::Graph& recorded);
};

// A line for each launch. The graph is the plan's own, unless it has none.
std::string print(const Plan& plan, const graph::Graph& graph);

}  // namespace freshet::plan
