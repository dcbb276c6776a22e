// Which calls of a draft must follow which.
//
//   v1 = square(v0)
//   v2 = scale(v1)             scale follows square at Distance::None
//   v3 = heat(v2)        ->    heat follows scale at Distance::Near
//   v4 = transpose(v3)         transpose follows heat at Distance::Far
#pragma once

#include <span>
#include <vector>

#include "plan/forms.h"
#include "plan/hazards.h"
#include "plan/obstacle.h"

namespace freshet::plan {

// Which instances of an earlier call each instance depends on.
enum class Distance : uint8_t {
  None,  // the one at its own position, so the two can be spliced
  Near,  // so the two can share a sweep
  Far,
};

struct Edge {
  uint32_t call;
  Distance distance = Distance::Far;
  Obstacle obstacle = Obstacle::None;  // why it is far
};

// One use of a value.
struct UseSite {
  uint32_t call = kNone;
  uint32_t port = 0;

  explicit operator bool() const { return call != kNone; }
};

struct ValueFacts {
  UseSite producer;          // none if the value is older than the graph
  uint32_t readers = 0;      // uses
  uint32_t updater = kNone;  // the last call that starts a new value from it

  bool is_mutated = false;  // changed in place
};

// How much reordering may add to the temporaries that exist at once.
inline constexpr uint64_t kMaxStretchedBytes = 64 << 20;

// Keeps its memory from one plan to the next.
class Dependences {
 public:
  explicit Dependences(Forms& forms) : forms_(forms) {}

  // Only if it `looks` at their gathers can edges be near.
  void find(Draft& draft, bool looks);

  // The call now starts from an older value. Its edges still order it.
  void move_update(uint32_t call, uint32_t from, uint32_t to);

  const ValueFacts& value(uint32_t number) const { return values_[number]; }
  // The size of a large value that the graph makes and nobody keeps; 0 for any other.
  uint64_t temporary_bytes(const Draft& draft, uint32_t number) const;
  std::span<const Edge> edges(uint32_t call) const {
    return {edges_.data() + calls_[call].first_edge, calls_[call].edge_count};
  }
  // The length of the longest path of edges that ends at the call.
  uint32_t level(uint32_t call) const { return calls_[call].level; }
  // An earlier call that reads one of this one's inputs at the same positions, if there is one.
  uint32_t sibling(uint32_t call) const { return calls_[call].sibling; }

 private:
  struct CallFacts {
    uint32_t first_edge = 0;
    uint32_t edge_count = 0;
    uint32_t level = 0;
    uint32_t sibling = kNone;
  };

  void connect(Draft& draft, UseSite site);
  void order_in_place(const Draft& draft, uint32_t call, const Use& use);
  void add_edge(uint32_t call, Edge edge);
  Edge edge_between(Draft& draft, UseSite earlier, UseSite later);

  Forms& forms_;
  bool looks_ = false;
  std::vector<ValueFacts> values_;
  std::vector<CallFacts> calls_;
  std::vector<Edge> edges_;

  std::vector<UseSite> last_reader_;      // by value
  std::vector<UseSite> previous_reader_;  // by use
  std::vector<uint32_t> hazards_of_;      // by value
  std::vector<Hazards> hazards_;
  size_t hazards_in_use_ = 0;
  std::vector<uint32_t> predecessors_;
};

}  // namespace freshet::plan
