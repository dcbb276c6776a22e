// Groups calls that could be spliced together, however many they are.
//
//   v1 = square(v0)
//   v2 = heat(v1)          ->    {square heat sum}
//   v3 = sum(v2)                 {divide}             which needs every instance of sum
//   v4 = divide(v2, v3)
#pragma once

#include <span>
#include <vector>

#include "plan/dependence.h"

namespace freshet::plan {

// No edge inside a cluster is far, and all others lead to earlier clusters. A cluster stays
// as close to its place in the program as it can, so temporaries live no longer than was written.
class Clusters {
 public:
  void form(const Draft& draft, const Dependences& dependences);

  // Calls `visit` with the calls of each cluster, all in an order in which they can run.
  template <class Visit>
  void for_each(Visit&& visit) {
    for (uint32_t call = 0; call < nodes_.size(); call++) {
      const Node& node = nodes_[call];
      if (node.parent != call) continue;
      visit(node.next == call ? std::span<const uint32_t>(&call, 1) : members(call));
    }
  }

  // Why a call is not in the cluster of one that it depends on. None if it is.
  Obstacle obstacle(const Draft& draft, const Dependences& dependences, uint32_t earlier,
                    uint32_t later);

 private:
  // A cluster's root is the call at whose place it runs.
  struct Node {
    uint32_t parent;
    uint32_t next;  // in a ring of the cluster's members
    uint32_t barred_for = kNone;
    uint64_t inputs = 0;  // bytes of others' temporaries, which live longer if it moves down
    uint64_t raised = 0;  // bytes of temporaries that were made early to join it
    bool can_fuse = false;
    bool has_successor = false;

    bool can_move() const { return !has_successor && inputs <= kMaxStretchedBytes; }
  };

  void mark_fusable(const Draft& draft, const Dependences& dependences);
  void place(const Draft& draft, const Dependences& dependences, uint32_t call);
  void join_fellow_readers(const Draft& draft, uint32_t total);
  void note_inputs(const Draft& draft, const Dependences& dependences, uint32_t call);
  uint32_t root(uint32_t call);
  void join(uint32_t target, uint32_t other);
  std::span<const uint32_t> members(uint32_t call);

  std::vector<Node> nodes_;
  std::vector<uint32_t> scratch_;
};

}  // namespace freshet::plan
