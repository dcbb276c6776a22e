#include "split/ways.h"

#include "ir/analysis/monoid.h"
#include "ir/neighbour.h"

namespace freshet::split {
namespace {

using graph::kNone;
using graph::Node;
using graph::Use;

constexpr uint64_t kManyElements = 1 << 16;
constexpr uint64_t kManyBytes = 1 << 20;
constexpr uint64_t kManyLoops = 1 << 12;  // instances that have one
constexpr int64_t kWidestHaloShare = 8;   // of a part

class Choice {
 public:
  Choice(const Chooser& chooser, const Node& node, std::span<Operand> operands)
      : chooser_(chooser),
        team_(chooser.team),
        graph_(chooser.graph),
        node_(node),
        uses_(graph_.uses_of(node)),
        operands_(operands),
        call_{node.routine} {}

  Call run() {
    const graph::Routine& given = *node_.routine;
    const bool is_all_whole = std::ranges::all_of(uses_, [&](const Use& use) {
      return use.reads == kNone || array(use.reads).holding.is_whole;
    });
    call_.may_race = given.collective == nullptr && (scatters() || given.is_group);
    const std::string_view obstacle = find_obstacle();
    const bool is_wanted = is_worth_splitting();
    if (!obstacle.empty() || (!is_wanted && is_all_whole)) return keep_whole(obstacle);

    if (team_.trees == TreeKind::Interpreter && !given.is_copy())
      call_.routine = &chooser_.routines.simplified(graph_, node_);
    if (is_wanted) call_.detour = given.reduces ? deal_reduction() : deal_map();
    if (call_.way == Way::Whole) call_.leader = {};
    route_operands();
    return call_;
  }

 private:
  const Array& array(uint32_t value) const { return chooser_.arrays[value]; }

  bool scatters() const {
    for (size_t port = 0; port < uses_.size(); port++) {
      if (node_.routine->ports[port].role == ir::Role::Scatter && uses_[port].writes != kNone)
        return true;
    }
    return false;
  }

  // Why its instances cannot be told apart.
  std::string_view find_obstacle() const {
    if (node_.routine->collective != nullptr) return "it needs all of its items in one place";
    if (scatters()) return "it scatters or prints";
    if (node_.routine->is_group) return "its instances form groups";
    if (std::ranges::any_of(uses_, &Use::is_in_place)) return "it writes another library's memory";
    return {};
  }

  bool is_worth_splitting() const {
    if (node_.routine->has_loop && node_.space.count() >= kManyLoops) return true;
    if (node_.routine->reduces) return team_.is_large(node_.space, 0);
    return std::ranges::any_of(uses_, [&](const Use& use) {
      return use.writes != kNone &&
             team_.is_large(array(use.writes).shape, array(use.writes).element_bytes);
    });
  }

  Call keep_whole(std::string_view why) {
    call_.detour = why;
    for (size_t port = 0; port < uses_.size(); port++) {
      if (uses_[port].reads == kNone) continue;
      operands_[port].route =
          array(uses_[port].reads).holding.is_whole ? Route::Direct : Route::Gathered;
    }
    return call_;
  }

  Leader leader_for(const Use& use) const {
    const graph::View view = graph_.view_of(node_, use);
    const Grid grid = Grid::of(view.whole);
    return {grid.axis, grid.rows, {view.box.origin[grid.axis], view.box.end(grid.axis)}};
  }

  // These two return why it stays whole, if it does.
  std::string_view deal_map() {
    for (const Use& use : uses_) {
      if (use.writes == kNone) continue;
      const Leader own = leader_for(use);
      const Leader& first = call_.leader;
      if (call_.way == Way::Split &&
          (own.axis != first.axis || own.rows != first.rows || own.box != first.box)) {
        call_.way = Way::Whole;
        return "its outputs lie in different rows";
      }
      call_.way = Way::Split;
      call_.leader = own;
    }
    return {};
  }

  std::string_view deal_reduction() {
    constexpr std::string_view kUnknownTree = "its tree of additions cannot be split";
    const ir::Kernel& code = *call_.routine->code();
    const Use& use = uses_[code.params[code.reduction->target()].binding];
    const graph::View target = graph_.view_of(node_, use);
    const Grid grid = Grid::of(node_.space.extents);
    const std::optional<ir::Monoid> monoid = ir::monoid_of(code);
    const bool is_exact = monoid && monoid->is_exact;
    if (target.box.shape.extents[grid.axis] > 1) {
      if (!target.is_whole() || !(is_exact || keeps_order(use, grid))) return kUnknownTree;
      call_.way = Way::Split;
      call_.leader = leader_for(use);
      call_.leader.block = grid.rows / call_.leader.rows;
      return {};
    }
    if (!is_exact) call_.tree = tree_of(team_.trees, code, node_.space, target.box.shape);
    const bool is_countable = is_exact || node_.space.count() / team_.ranks < INT32_MAX / 2;
    if (!(is_exact || call_.tree) || !is_countable || !folds_alone(code)) return kUnknownTree;
    call_.way = Way::Across;
    call_.leader = {grid.axis, grid.rows, grid.all()};
    for (size_t port = 0; port < uses_.size(); port++) {
      if (call_.routine->ports[port].role != ir::Role::Input || uses_[port].reads == kNone)
        continue;
      const Leader input = leader_for(uses_[port]);
      if (input.axis == grid.axis) call_.leader = input;
      break;
    }
    return {};
  }

  // Of a reduction whose results are dealt out. A rank that had only one would fold it as a total.
  bool keeps_order(const Use& use, const Grid& grid) const {
    const Array& target = array(use.writes);
    const int64_t rows = target.shape.extents[grid.axis];
    ir::Shape part_target = target.shape;
    ir::Shape part_space = node_.space;
    part_target.extents[grid.axis] = std::max<int64_t>(rows / team_.ranks, 1);
    part_space.extents[grid.axis] = part_target.extents[grid.axis] * (grid.rows / rows);
    return part_target.count() > 1 &&
           (team_.keeps_fold_order == nullptr ||
            team_.keeps_fold_order(target.element_bytes, node_.space, target.shape, part_space,
                                   part_target));
  }

  void route_operands() {
    std::vector<ir::Shape> shapes;
    for (const Use& use : uses_) {
      const uint32_t value = use.reads != kNone ? use.reads : use.writes;
      shapes.push_back(value != kNone ? array(value).shape
                                      : graph_.view_of(node_, use).whole_shape());
    }
    const std::vector<Reach>& reaches =
        chooser_.reaches.of(*call_.routine, graph_, node_, shapes, call_.leader.axis);
    call_.is_exact = call_.routine->has_loop || call_.routine->can_fail;
    // Around a ring there might be more results than the whole has, and so another order.
    call_.can_wrap = !(call_.routine->reduces && call_.way == Way::Split);
    for (uint32_t port = 0; port < uses_.size(); port++) {
      const graph::Port& own = call_.routine->ports[port];
      if (uses_[port].reads == kNone || (!own.usage.reads && uses_[port].writes == kNone)) continue;
      const bool is_gather = own.role == ir::Role::Gather && !call_.routine->is_copy();
      Operand& operand = operands_[port];
      operand.reach = reaches[port];
      operand.route = route_for(port, is_gather);
      const Route route = operand.route;
      const bool is_whole = route == Route::Direct || route == Route::Gathered;
      const bool is_positional = own.role != ir::Role::Scatter && !is_gather;
      call_.can_wrap &= route == Route::InStep || (is_whole && !is_positional);
      call_.is_exact |= route == Route::Fetched || (route == Route::Near && is_positional);
      if (call_.detour.empty() && (route == Route::Gathered || route == Route::Fetched))
        call_.detour = call_.way == Way::Whole ? "every rank runs it" : "it reads far rows";
    }
  }

  Route route_for(uint32_t port, bool is_gather) const {
    const Use& use = uses_[port];
    const graph::Port& own = call_.routine->ports[port];
    const Array& value = array(use.reads);
    const Route all = value.holding.is_whole ? Route::Direct : Route::Gathered;
    if (own.role == ir::Role::Scatter) return all;
    if (use.writes != kNone) return call_.way == Way::Split ? Route::InStep : all;
    const Grid grid = value.grid();
    const graph::View view = graph_.view_of(node_, use);
    // The library's own kernels may take a grid as a line.
    if (view.whole != value.shape.extents) return all;
    if (is_gather && (grid.rows > INT32_MAX / 2 || grid.axis >= own.rank)) return all;
    const Operand& operand = operands_[port];
    const int64_t widest =
        std::max<int64_t>(ir::kMaxLookDistance, grid.rows / team_.ranks / kWidestHaloShare);
    if (call_.way != Way::Whole && is_in_step(operand.reach, grid, widest)) return Route::InStep;
    if (value.holding.is_whole) return Route::Direct;
    const Reach& reach = operand.reach;
    if (call_.way != Way::Whole && !reach.wraps && reach.scale > 0 &&
        chooser_.needed(call_, {Route::Near, reach}, use.reads, {}).depth() <= widest) {
      return Route::Near;
    }
    const Range most = call_.way == Way::Whole
                           ? Range{0, 1}
                           : Range{0, (call_.leader.rows / team_.ranks + 1) * call_.leader.block} &
                                 call_.leader.positions(call_.leader.box);
    const int64_t rows =
        (std::abs(reach.scale) * (most.count() - 1) + reach.offsets.count()) / reach.divisor;
    const bool is_most = reach.scale == 0 ? 2 * rows > grid.rows : rows + 2 > grid.rows;
    return is_most ? Route::Gathered : Route::Fetched;
  }

  // Around a ring, a row is told from its twin by being less than half a turn away.
  bool is_in_step(const Reach& reach, const Grid& grid, int64_t widest) const {
    const Leader& leader = call_.leader;
    if (!reach.is_shift() || grid.rows != leader.rows || leader.block != 1) return false;
    const ir::Interval steps = reach.offsets / reach.divisor + -leader.box.begin;
    const int64_t farthest = std::max(-steps.low, steps.high);
    return farthest <= widest && 2 * farthest < grid.rows;
  }

  const Chooser& chooser_;
  const Team& team_;
  const graph::Graph& graph_;
  const Node& node_;
  std::span<const Use> uses_;
  std::span<Operand> operands_;
  Call call_;
};

}  // namespace

bool Team::is_large(const ir::Shape& shape, uint32_t element_bytes) const {
  const uint64_t count = shape.count();
  return count > 1 && (splits_all || count >= kManyElements || count * element_bytes >= kManyBytes);
}

Call Chooser::choose(const Node& node, std::span<Operand> operands) const {
  return Choice(*this, node, operands).run();
}

Halo Chooser::needed(const Call& call, const Operand& operand, uint32_t value,
                     const Halo& halo) const {
  const Reach& reach = operand.reach;
  const Leader& leader = call.leader;
  if (operand.route == Route::InStep) {
    const ir::Interval steps = reach.offsets / reach.divisor;
    const int64_t origin = leader.box.begin;
    return Halo::of(halo.above - (steps.low - origin), halo.below + (steps.high - origin),
                    halo.wraps || reach.wraps);
  }
  const int64_t rows = arrays[value].grid().rows;
  Halo most;
  for (uint32_t rank = 0; rank < team.ranks; rank++) {
    const Range touched =
        reach.rows(leader.positions(rows_with(halo, leader.rows, rank, team.ranks)), rows);
    const Range own = own_rows(rows, rank, team.ranks);
    if (!touched.is_empty())
      most = most.hull(Halo::of(own.begin - touched.begin, touched.end - own.end, false));
  }
  return most;
}

}  // namespace freshet::split
