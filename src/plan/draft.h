// A plan as its passes work on it: the calls that are still to be placed, in order.
// It begins without those that nobody can observe.
//
//   v1 = f(v0)
//   v2 = g(v1)          v1 = f(v0)
//   v3 = h(v1)    ->    v3 = h(v1)
//   wanted: v3
#pragma once

#include <span>
#include <vector>

#include "ir/analysis/box_evaluator.h"
#include "plan/batching.h"
#include "plan/plan.h"

namespace freshet::plan {

using graph::Fate;
using graph::Port;
using graph::Routine;
using graph::Use;

// A node of the plan's graph, and the nodes that do the same when run singly.
struct Call : graph::Node {
  enum class Lift : uint8_t { None, Dense, Sparse };  // by how much of its stream it writes

  uint32_t node;
  uint32_t first_member;  // in Draft::members
  uint32_t member_count = 1;
  Lift lift = Lift::None;
  uint32_t lifted_from = kNone;  // the node
  float seconds_saved = 0;       // by its routine, in ways that no estimate of its stages shows
  uint32_t follows = kNone;      // a value that it must wait for, though it does not read it
  uint64_t streamed_ports = 0;   // as in graph::Expansion
};

// Keeps its memory from one plan to the next.
class Draft {
 public:
  // With the calls whose results someone can observe.
  void begin(Plan& its_plan);

  Plan& plan() const { return *plan_; }
  graph::Graph& graph() const { return plan_->graph; }
  size_t value_count() const { return graph().fates.size(); }
  Fate fate(uint32_t value) const { return graph().fates[value]; }
  std::span<const Use> uses_of(const graph::Node& node) const { return graph().uses_of(node); }
  std::span<const uint32_t> members_of(const Call& call) const {
    return {members.data() + call.first_member, call.member_count};
  }
  bool is_literal(uint32_t word) const { return sources_[word] == kNone; }
  // The same whenever the plan is replayed.
  bool is_settled(uint32_t word) const { return is_literal(word) || is_deciding_[sources_[word]]; }

  // A new node takes the scalars that have been added since the last one. It has no members yet.
  void add_scalars(uint32_t first_word, uint32_t words);
  template <class Literal>
  void add_literal(const Literal& literal) {
    for (const uint64_t word : std::bit_cast<std::array<uint64_t, sizeof literal / 8>>(literal)) {
      add_word(word, kNone);
    }
  }
  Call add_node(const Routine& routine, const Shape& space, std::span<const Use> uses);
  // None if it is all of a value with the extents of that space.
  uint32_t add_view(const graph::View& view, const Shape& space);
  uint32_t add_temporary(const Temporary& temporary);

  // The plan holds only where these are as they are now.
  void rely_on_extents(const Call& call);
  void rely_on_scalars(const Call& call, ir::ScalarSet scalars);

  std::vector<Call> calls;
  std::vector<uint32_t> members;

 private:
  void add_word(uint64_t word, uint32_t source);

  Plan* plan_ = nullptr;
  std::vector<uint32_t> sources_;  // by word: the recorded one that it is, if it is no literal
  std::vector<bool> is_measured_;  // by recorded node
  std::vector<bool> is_deciding_;  // by recorded word
  std::vector<bool> is_read_;      // by value
};

}  // namespace freshet::plan
