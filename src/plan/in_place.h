// The memory plan for writes to part of a value. Where nobody wants the old value afterwards, both
// get one number and so one place, and writes to disjoint boxes need no order. Otherwise the new
// value starts as a copy.
//
//   v1 = f(v0[0:8])                 v2 takes the place of v0
//   v2 = g(v1[8:16])      ->        v2 = f(v2[0:8])
//                                   v2 = g(v2[8:16])
#pragma once

#include "plan/draft.h"

namespace freshet::plan {

class InPlace {
 public:
  void run(Draft& draft);

 private:
  bool can_give_up(const Draft& draft, uint32_t call, uint32_t old) const;
  void start_as_copy(Draft& draft, const Call& call, Use write);
  void renumber(Draft& draft);

  std::vector<uint32_t> last_readers_;  // by value
  std::vector<uint32_t> successors_;    // by value: the one that takes its place
  std::vector<bool> is_successor_;
  std::vector<Call> calls_;
};

// Whether a node would see its own results as it reads a value, if it wrote one port in its place.
bool disturbs(const graph::Graph& graph, const graph::Node& node, uint32_t written_port,
              uint32_t value);

// For each instance: of the outputs that start as a copy, since the node also gathers from them.
uint32_t bytes_copied_for(const graph::Graph& graph, const graph::Node& node);

}  // namespace freshet::plan
