// Halo analysis: how far around a tile of outputs each value of a kernel with Neighbours is needed.
//
//                                               halo      depth
//   a = read                                    -2 .. 1   2
//   b = a + neighbour(a, -1)                    -1 .. 1   1
//   write neighbour(b, -1) + neighbour(b, 1)     0 .. 0   0
#pragma once

#include <array>
#include <optional>
#include <set>
#include <vector>

#include "ir/neighbour.h"

namespace freshet::ir {

// A margin around a box of instances, along each axis.
struct Halo {
  std::array<uint32_t, kMaxStencilRank> before = {};
  std::array<uint32_t, kMaxStencilRank> after = {};

  // A Neighbour that stops at an edge may see anything on the way, so this takes in the centre.
  static Halo of(const Offset& offset);

  uint32_t span(uint32_t axis) const { return before[axis] + after[axis]; }
  // Grows to cover the other, and returns whether it had to.
  bool include(const Halo& other);
  // What this one's instances need, if each needs the other.
  Halo operator+(const Halo& other) const;
  bool operator==(const Halo&) const = default;
};

class HaloAnalysis {
 public:
  // One instruction at the top level of the body. All that use one private array have one halo and
  // depth, and the fields of one element, which are one access, have one halo.
  struct Node {
    const Instr* instr;
    Values inputs;              // its operands, and what its blocks use from outside
    std::set<uint32_t> arrays;  // the private ones that it uses
    Halo halo;
    // The most Neighbours between its results and a Write; none if no Write needs it.
    std::optional<uint32_t> depth;
  };

  // The kernel must outlive this. No private array may be used on both sides of a Neighbour.
  explicit HaloAnalysis(const Kernel& kernel);

  // In the body's order.
  const std::vector<Node>& nodes() const { return nodes_; }
  const Node& node(const Instr& instr) const { return nodes_[&instr - nodes_.front().instr]; }
  // The number of the node that makes a top-level value.
  uint32_t origin(Value value) const { return origins_[value.id]; }

  // The greatest of any node.
  const Halo& halo() const { return halo_; }
  uint32_t depth() const { return depth_; }

 private:
  void pass_to_inputs(const Node& node);
  bool tie(const std::vector<uint32_t>& members, bool ties_depths);

  std::vector<Node> nodes_;
  std::vector<uint32_t> origins_;
  Halo halo_;
  uint32_t depth_ = 0;
};

}  // namespace freshet::ir
