#include "ir/analysis/retiming.h"

#include <algorithm>
#include <map>

#include "support/numbers.h"

namespace freshet::ir {
namespace {

class FlowNetwork {
 public:
  static constexpr uint32_t kSource = 0;
  static constexpr uint32_t kSink = 1;
  static constexpr uint32_t kUnlimited = UINT32_MAX / 2;

  uint32_t add_vertex() {
    leaving_.emplace_back();
    return leaving_.size() - 1;
  }

  void connect(uint32_t from, uint32_t to, uint32_t room) {
    leaving_[from].push_back(arcs_.size());
    arcs_.push_back({to, room});
    leaving_[to].push_back(arcs_.size());
    arcs_.push_back({from, 0});
  }

  // By vertex: the smallest side of the source in a minimum cut. Flows are a few words, so each
  // path takes just one.
  std::vector<bool> cut() {
    while (true) {
      std::vector<bool> is_reached(leaving_.size());
      std::vector<uint32_t> arrivals(leaving_.size());
      std::vector<uint32_t> queue = {kSource};
      is_reached[kSource] = true;
      for (size_t i = 0; i < queue.size() && !is_reached[kSink]; i++) {
        for (const uint32_t number : leaving_[queue[i]]) {
          const Arc arc = arcs_[number];
          if (arc.room == 0 || is_reached[arc.to]) continue;
          is_reached[arc.to] = true;
          arrivals[arc.to] = number;
          queue.push_back(arc.to);
        }
      }
      if (!is_reached[kSink]) return is_reached;
      for (uint32_t at = kSink; at != kSource; at = arcs_[arrivals[at] ^ 1].to) {
        arcs_[arrivals[at]].room--;
        arcs_[arrivals[at] ^ 1].room++;
      }
    }
  }

 private:
  struct Arc {
    uint32_t to;
    uint32_t room;
  };

  std::vector<Arc> arcs_;  // each beside its reverse
  std::vector<std::vector<uint32_t>> leaving_{2};
};

bool is_movable(const HaloAnalysis::Node& node) {
  const Op op = node.instr->op;
  return op != Op::Read && op != Op::Write && op != Op::Neighbour && node.arrays.empty();
}

// The source stands for what is at this level or above, and the sink for what cannot be.
void raise_to(int32_t level, const HaloAnalysis& halos, std::vector<Timing>& timings) {
  constexpr uint32_t kEarly = FlowNetwork::kSource;
  constexpr uint32_t kLate = FlowNetwork::kSink;
  FlowNetwork network;
  std::vector<uint32_t> vertices(timings.size(), kEarly);
  std::map<uint32_t, uint32_t> waiting;  // a vertex for each value, between it and its users
  for (size_t i = 0; i < timings.size(); i++) {
    const HaloAnalysis::Node& node = halos.nodes()[i];
    const Timing timing = timings[i];
    if (timing.is_free) continue;
    if (timing.level < level) vertices[i] = kLate;
    if (timing.level - timing.reach >= level) continue;
    const auto maker_of = [&](Value value) { return vertices[halos.origin(value)]; };
    const bool can_move = is_movable(node) && std::ranges::count(node.inputs, kLate, maker_of) == 0;
    const uint32_t user = can_move ? network.add_vertex() : kLate;
    if (can_move) vertices[i] = user;
    for (const Value input : node.inputs) {
      if (timings[halos.origin(input)].is_free || maker_of(input) == kLate) continue;
      const auto [entry, is_new] = waiting.try_emplace(input.id);
      if (is_new) {
        entry->second = network.add_vertex();
        network.connect(maker_of(input), entry->second, divide_up(size_of(input.type), 4U));
      }
      network.connect(entry->second, user, FlowNetwork::kUnlimited);
      if (can_move) network.connect(user, maker_of(input), FlowNetwork::kUnlimited);
    }
  }
  const std::vector<bool> is_early = network.cut();
  for (size_t i = 0; i < timings.size(); i++) {
    if (vertices[i] != kEarly && is_early[vertices[i]]) timings[i].level = level;
  }
}

}  // namespace

void retime(const HaloAnalysis& halos, std::vector<Timing>& timings, int32_t highest) {
  for (int32_t level = highest; level > 0; level--) raise_to(level, halos, timings);
}

}  // namespace freshet::ir
