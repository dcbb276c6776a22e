#include "split/schedule.h"

#include <ranges>

#include "split/ways.h"

namespace freshet::split {
namespace {

using graph::kNone;
using graph::Node;
using graph::Use;

// A superstep takes stencil steps by the eight. The first eight may have a halo of an eighth of a
// part, and more only a thinner one.
constexpr uint32_t kStepsTogether = 8;
constexpr std::array kHaloShares = {8.0, 16.0, 64.0};
// A halo of so many elements costs less than one more message.
constexpr double kCheapHalo = 1 << 15;

bool is_near(const Operand& operand) {
  return operand.route == Route::InStep || operand.route == Route::Near;
}

// What it takes to make a value from those that were there when its superstep began.
struct Lineage {
  struct Side {
    uint32_t steps = 0;  // that look this way
    double depth = 0;    // as a share of all rows
  };

  std::array<Side, 2> sides;  // above and below
  bool can_extend = true;     // into a halo
  bool can_wrap = true;
};

class SuperstepMaker {
 public:
  SuperstepMaker(const Chooser& chooser, std::vector<Array>& arrays, bool goes_deep)
      : chooser_(chooser),
        graph_(chooser.graph),
        arrays_(arrays),
        goes_deep_(goes_deep),
        makers_(arrays.size(), kNone),
        lineages_(arrays.size()),
        needs_(arrays.size()) {
    schedule_.operands.resize(graph_.uses.size());
    schedule_.calls.reserve(graph_.nodes.size());
  }

  // Nothing if a halo would go more than once around a ring.
  std::optional<Schedule> run(Margins& margins) {
    for (uint32_t number = 0; number < graph_.nodes.size(); number++) add(number, margins);
    close_superstep(graph_.nodes.size(), margins);
    if (is_too_deep_) return std::nullopt;
    for (const Array& array : arrays_) schedule_.holdings.push_back(array.holding);
    return std::move(schedule_);
  }

 private:
  void add(uint32_t number, Margins& margins) {
    const Node& node = graph_.nodes[number];
    const std::span<const Use> uses = graph_.uses_of(node);
    const auto operands = std::span(schedule_.operands).subspan(node.first_use, uses.size());
    const Call& call = schedule_.calls.emplace_back(chooser_.choose(node, operands));
    std::optional<Lineage> lineage = lineage_of(node, call);
    if (!lineage) {
      close_superstep(number, margins);
      lineage = lineage_of(node, call);
    }
    for (size_t port = 0; port < uses.size(); port++) {
      if (operands[port].route == Route::Gathered) arrays_[uses[port].reads].holding = {};
    }
    for (const Use& use : uses) {
      if (use.writes == kNone) continue;
      Holding& holding = arrays_[use.writes].holding;
      holding = {.is_whole = call.way != Way::Split};
      if (use.is_update() && keeps_rim(node, use)) {
        holding.interior = arrays_[use.reads].holding.interior;
        holding.rim = arrays_[use.reads].holding.rim;
      }
      makers_[use.writes] = number;
      lineages_[use.writes] = *lineage;
    }
  }

  // Whether the write is within the interior of its old value, and is the only one to that.
  bool keeps_rim(const Node& node, const Use& use) const {
    return is_lone_patch(node, use) &&
           arrays_[use.reads].holding.interior.covers(graph_.views[use.view].box);
  }

  bool is_lone_patch(const Node& node, const Use& use) const {
    return graph_.is_partial(use) &&
           std::ranges::count(graph_.uses_of(node), use.writes, &Use::writes) == 1;
  }

  bool is_made_in_superstep(uint32_t value) const {
    return makers_[value] != kNone && makers_[value] >= first_;
  }

  // Nothing if the call must begin a superstep.
  std::optional<Lineage> lineage_of(const Node& node, const Call& call) const {
    const bool is_first = &node == &graph_.nodes[first_];
    const std::span<const Use> uses = graph_.uses_of(node);
    Lineage own{.can_extend = !call.routine->can_fail, .can_wrap = call.can_wrap};
    for (size_t port = 0; port < uses.size(); port++) {
      const Operand& operand = schedule_.operands[node.first_use + port];
      if ((operand.route == Route::Fetched || operand.route == Route::Gathered) && !is_first)
        return std::nullopt;
      own.can_extend &= operand.route != Route::Fetched;
      const uint32_t value = uses[port].reads;
      if (!is_near(operand) || arrays_[value].holding.is_whole) continue;
      const Halo halo = chooser_.needed(call, operand, value, {});
      Lineage source = is_made_in_superstep(value) ? lineages_[value] : Lineage();
      const Grid grid = arrays_[value].grid();
      const std::array depths = {halo.above, halo.below};
      for (size_t side = 0; side < depths.size(); side++) {
        Lineage::Side& deeper = source.sides[side];
        deeper.steps += depths[side] > 0 ? 1 : 0;
        deeper.depth += static_cast<double>(depths[side]) / static_cast<double>(grid.rows);
        if (depths[side] > 0 && is_made_in_superstep(value) &&
            !(source.can_extend && (source.can_wrap || !halo.wraps) && pays(deeper, grid))) {
          return std::nullopt;
        }
        own.sides[side] = {std::max(own.sides[side].steps, deeper.steps),
                           std::max(own.sides[side].depth, deeper.depth)};
      }
      own.can_extend &= source.can_extend;
      own.can_wrap &= source.can_wrap;
    }
    return own;
  }

  bool pays(const Lineage::Side& side, const Grid& grid) const {
    constexpr double kRounding = 1 - 1e-9;
    const uint32_t eights = (side.steps - 1) / kStepsTogether;
    if (!goes_deep_ || eights >= kHaloShares.size()) return false;
    const double parts = side.depth * chooser_.team.ranks * kRounding;
    if (eights > 0)
      return parts / side.steps * (eights + 1) * kStepsTogether * kHaloShares[eights] <= 1;
    const double elements = side.depth * static_cast<double>(grid.rows * grid.row_length);
    return parts * kHaloShares[0] <= 1 || (parts <= 1 && elements * kRounding <= kCheapHalo);
  }

  void close_superstep(uint32_t end, Margins& margins) {
    Superstep& superstep = schedule_.supersteps.emplace_back(Superstep{first_, end});
    wanted_.clear();
    for (uint32_t number = end; number-- > first_;) pass_needs_back(number);
    for (const uint32_t value : wanted_) {
      const Halo need = std::exchange(needs_[value], {});
      Holding& holding = arrays_[value].holding;
      const int64_t rows = arrays_[value].grid().rows;
      Halo& margin = margins[rows];
      margin = margin.hull(need);
      is_too_deep_ |= margin.wraps && margin.depth() > rows;
      superstep.depth = superstep.depth.hull(need);
      if (holding.is_whole || is_made_in_superstep(value) || holding.halo.covers(need)) continue;
      superstep.halos.push_back({value, holding.halo, holding.halo.hull(need)});
      holding.halo = superstep.halos.back().halo;
    }
    for (uint32_t number = first_; number < end; number++) note_halos(number);
    first_ = end;
  }

  void pass_needs_back(uint32_t number) {
    const Node& node = graph_.nodes[number];
    Call& call = schedule_.calls[number];
    const std::span<const Use> uses = graph_.uses_of(node);
    for (const Use& use : uses) {
      if (use.writes != kNone && call.way == Way::Split)
        call.halo = call.halo.hull(needs_[use.writes]);
    }
    for (size_t port = 0; port < uses.size(); port++) {
      const Operand& operand = schedule_.operands[node.first_use + port];
      const Use& use = uses[port];
      if (!is_near(operand)) continue;
      const Holding& old = arrays_[use.reads].holding;
      const bool needs_only_rim = use.is_update() && !call.routine->ports[port].usage.reads &&
                                  is_lone_patch(node, use) &&
                                  graph_.views[use.view].box.covers(old.interior);
      if (needs_only_rim && old.rim.covers(call.halo)) continue;
      Halo need =
          use.writes != kNone ? call.halo : chooser_.needed(call, operand, use.reads, call.halo);
      if (const int64_t rows = arrays_[use.reads].grid().rows; !need.wraps)
        need = {std::min(need.above, rows), std::min(need.below, rows)};
      if (needs_[use.reads].is_empty() && !need.is_empty()) wanted_.push_back(use.reads);
      needs_[use.reads] = needs_[use.reads].hull(need);
    }
  }

  void note_halos(uint32_t number) {
    const Node& node = graph_.nodes[number];
    const Call& call = schedule_.calls[number];
    for (const Use& use : graph_.uses_of(node)) {
      if (use.writes == kNone || call.way != Way::Split) continue;
      Holding& holding = arrays_[use.writes].holding;
      holding = {.is_whole = false, .halo = call.halo};
      if (!use.is_update() || !is_lone_patch(node, use)) continue;
      const Holding& old = arrays_[use.reads].holding;
      const bool is_kept = keeps_rim(node, use) && old.rim.covers(call.halo);
      holding.interior = is_kept ? old.interior : graph_.views[use.view].box;
      holding.rim = is_kept ? old.rim : call.halo;
    }
  }

  const Chooser& chooser_;
  const graph::Graph& graph_;
  std::vector<Array>& arrays_;
  bool goes_deep_;
  bool is_too_deep_ = false;
  Schedule schedule_;
  uint32_t first_ = 0;  // of the open superstep

  // By value.
  std::vector<uint32_t> makers_;
  std::vector<Lineage> lineages_;
  std::vector<Halo> needs_;
  std::vector<uint32_t> wanted_;  // those that have one
};

}  // namespace

Schedule Scheduler::schedule(const graph::Graph& graph, std::span<const Array> arrays) {
  for (const bool goes_deep : {true, false}) {
    std::vector<Array> changing(arrays.begin(), arrays.end());
    Margins margins = margins_;
    const Chooser chooser{team_, routines_, reaches_, graph, changing};
    if (std::optional<Schedule> made = SuperstepMaker(chooser, changing, goes_deep).run(margins)) {
      margins_ = std::move(margins);
      return std::move(*made);
    }
  }
  throw std::logic_error("a halo goes more than once around its ring");
}

Halo Scheduler::margin(int64_t rows) const {
  const auto found = margins_.find(rows);
  return found != margins_.end() ? found->second : Halo();
}

}  // namespace freshet::split
