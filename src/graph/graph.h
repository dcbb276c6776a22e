// Calls as nodes over values.
//
// A value never changes. Every write makes a new one: a write through a domain or a scatter is the
// new elements where it writes and the old ones elsewhere, and so reads the old value too. Doing
// that in place is the plan's business. Only memory that another library shares is changed as it
// stands, by a use that writes the value that it reads.
#pragma once

#include <span>
#include <vector>

#include "graph/routine.h"
#include "ir/shape.h"

namespace freshet::graph {

inline constexpr uint32_t kNone = UINT32_MAX;

// A box of a value, whose memory is taken as an array with the extents `whole`.
struct View {
  ir::Box box;
  ir::Extents whole;

  static View of_all(const ir::Shape& shape) { return {{.shape = shape}, shape.extents}; }
  ir::Shape whole_shape() const { return {whole, box.shape.rank}; }
  bool is_whole() const { return box.shape.is_congruent(whole_shape()); }
  bool operator==(const View&) const = default;
};

// What a node does with one operand. One that it ignores has only extents.
struct Use {
  uint32_t reads = kNone;
  uint32_t writes = kNone;
  uint32_t view = kNone;  // none stands for all of a value that has the extents of the space

  bool is_in_place() const { return writes != kNone && writes == reads; }
  bool makes_value() const { return writes != kNone && writes != reads; }
  // The new value starts as the old one, whose memory it would like to have.
  bool is_update() const { return makes_value() && reads != kNone; }
};

struct Node {
  const Routine* routine;
  ir::Shape space;
  uint32_t first_use;
  uint32_t first_word;  // of its scalars
};

// Who wants a value once the graph has run.
enum class Fate : uint8_t {
  Dead,
  Live,      // someone may ask later
  Demanded,  // it must be in memory
  Shared,    // and another library may change it, so no recipe may read it
};

// Values are numbered in the order in which nodes first use them, so equal programs give equal
// graphs.
struct Graph {
  std::vector<Node> nodes;  // each after those that make what it reads
  std::vector<Use> uses;
  std::vector<View> views;
  std::vector<uint64_t> scalars;
  std::vector<Fate> fates;  // by value

  std::span<const Use> uses_of(const Node& node) const {
    return {uses.data() + node.first_use, node.routine->ports.size()};
  }
  std::span<Use> uses_of(const Node& node) {
    return {uses.data() + node.first_use, node.routine->ports.size()};
  }
  const std::byte* scalars_of(const Node& node) const {
    return reinterpret_cast<const std::byte*>(scalars.data() + node.first_word);
  }
  View view_of(const Node& node, const Use& use) const {
    return use.view != kNone ? views[use.view] : View::of_all(node.space);
  }
  bool is_partial(const Use& use) const { return use.view != kNone && !views[use.view].is_whole(); }

  void clear() {
    nodes.clear();
    uses.clear();
    views.clear();
    scalars.clear();
    fates.clear();
  }
};

// Equal for graphs of one structure: routines, wiring, ranks and fates, but no scalar or extent.
using Key = std::vector<uint32_t>;
void append_key(const Graph& graph, Key& key);

// The fewest nodes after which the routines of the graph's last ones repeat; 0 if they do not.
size_t period_of(const Graph& graph, size_t last_nodes = SIZE_MAX);

// Throws std::logic_error unless the graph is as this header says.
void verify(const Graph& graph);

}  // namespace freshet::graph
