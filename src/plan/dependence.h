// Which calls of a window matter, and which must follow which.
#pragma once

#include <span>
#include <vector>

#include "plan/hazards.h"
#include "plan/obstacle.h"
#include "plan/stencils.h"
#include "plan/window.h"

namespace freshet::plan {

// Which instances of an earlier call each instance depends on.
enum class Reach : uint8_t {
  Same,    // so the two can be spliced
  Nearby,  // so the two can share a sweep
  Any,
};

struct Edge {
  uint32_t call;
  Reach reach = Reach::Any;
  Obstacle obstacle = Obstacle::None;  // why it is Any
};

// One use of a value.
struct Site {
  uint32_t call = kNone;
  uint32_t port = 0;

  explicit operator bool() const { return call != kNone; }
};

struct ValueFacts {
  Site producer;             // none if the value is older than the window
  uint32_t readers = 0;      // accesses of needed calls
  uint32_t updater = kNone;  // the last call that starts a new value from it

  bool is_mutated = false;  // changed in place by a needed call
};

// How much reordering may add to the temporaries that exist at once.
inline constexpr uint64_t kMaxStretchedBytes = 64 << 20;

// Keeps its memory from one window to the next.
class Dependences {
 public:
  explicit Dependences(Stencils& stencils) : stencils_(stencils) {}

  // Enough for `needed` and for each value's readers. Comes first.
  void find_needed(const Window& window);
  void find_edges(const Window& window);

  // The calls whose results someone can observe, in order. The rest is about these alone.
  const std::vector<uint32_t>& needed() const { return needed_; }
  const ValueFacts& value(uint32_t number) const { return values_[number]; }
  // The size of a large value that the window makes and nobody keeps; 0 for any other.
  uint64_t temporary_bytes(const Window& window, uint32_t number) const;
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

  void connect(const Window& window, Site site);
  void order_in_place(const Window& window, uint32_t call, const Access& access);
  void add_edge(uint32_t call, Edge edge);
  Edge edge_between(const Window& window, Site earlier, Site later);

  Stencils& stencils_;
  std::vector<uint32_t> needed_;
  std::vector<ValueFacts> values_;
  std::vector<CallFacts> calls_;
  std::vector<Edge> edges_;

  std::vector<Site> last_reader_;      // by value
  std::vector<Site> previous_reader_;  // by access
  std::vector<uint32_t> hazards_of_;   // by value
  std::vector<Hazards> hazards_;
  size_t hazards_in_use_ = 0;
  std::vector<uint32_t> predecessors_;
};

}  // namespace freshet::plan
