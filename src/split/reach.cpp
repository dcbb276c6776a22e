#include "split/reach.h"

#include <optional>

#include "ir/analysis/looks.h"

namespace freshet::split {
namespace {

using Guards = ir::Accesses::Guards;

constexpr size_t kMaxKeptReaches = 64;

// What does not move with the position along `axis` is the same for all those instances.
Reach reach_along(const ir::Subscript& subscript, const ir::Extents& space, uint32_t axis) {
  if (subscript.scale != 0 && subscript.axis == axis)
    return {subscript.scale, subscript.spread(), subscript.divisor};
  return {.offsets = subscript.indices(ir::Interval::below(space[subscript.axis]))};
}

// Of a map into a view, along one axis of the view's whole.
Reach reach_through(const ir::AccessMap& map, const graph::View& view, uint32_t operand_axis,
                    uint32_t axis) {
  const ir::Subscript& given = map.subscripts[operand_axis];
  if (given.border == ir::Border::Wrap && given.scale != 0 && given.axis == axis &&
      view.box.shape.extents[operand_axis] == view.whole[operand_axis]) {
    return {given.scale, given.spread(), given.divisor, true};
  }
  const ir::AccessMap whole = compose(map, ir::AccessMap::view(view.box, view.whole));
  return reach_along(whole.subscripts[operand_axis], map.space, axis);
}

Reach positional_reach(const graph::View& view, const ir::Shape& shape, uint32_t axis) {
  const uint32_t own = Grid::of(shape.extents).axis;
  if (own == axis) return {.scale = 1, .offsets = ir::Interval::of(view.box.origin[own])};
  return {.offsets = {view.box.origin[own], int64_t{view.box.end(own)} - 1}};
}

Reach hull_of(const Reach& a, const Reach& b, int64_t rows) {
  if (a.scale != b.scale || a.divisor != b.divisor) return Reach::anywhere(rows);
  return {a.scale, a.offsets.hull(b.offsets), a.divisor, a.wraps || b.wraps};
}

int64_t width_of(const Reach& reach) { return reach.offsets.count() / reach.divisor; }

bool has_same_words(ir::ScalarSet scalars, const graph::Routine& routine, const uint64_t* a,
                    const uint64_t* b) {
  return std::ranges::all_of(routine.scalars, [&](const graph::ScalarPort& port) {
    return (scalars & ir::scalar_bit(port.slot)) == 0 ||
           std::equal(a + port.first_word, a + port.first_word + port.words, b + port.first_word);
  });
}

}  // namespace

Range Reach::rows(Range positions, int64_t all_rows) const {
  if (positions.is_empty()) return {};
  const ir::Interval touched =
      (ir::Interval{positions.begin, positions.end - 1} * scale + offsets) / divisor;
  const Range range{touched.low, touched.high + 1};
  return wraps ? range : range & Range{0, all_rows};
}

// Works out the reaches of the gathers.
class Reaches::Inquiry {
 public:
  Inquiry(const ir::Kernel& kernel, const ir::Accesses& accesses, Answer& answer)
      : kernel_(kernel), accesses_(accesses), answer_(answer), question_(answer.question) {
    for (const graph::View& view : question_.views) operands_.push_back(view.box.shape.extents);
    facts_ = {question_.space, operands_, reinterpret_cast<std::byte*>(answer.scalars.data())};
  }

  void run() {
    std::vector<bool> is_seen(operands_.size());
    for (size_t gather = 0; gather < accesses_.gather_count(); gather++) {
      const uint32_t port = kernel_.params[accesses_.gather(gather).slot].binding;
      const Reach reach = narrowest(gather, port);
      Reach& all = answer_.reaches[port];
      all = is_seen[port] ? hull_of(all, reach, grid_of(port).rows) : reach;
      is_seen[port] = true;
    }
  }

 private:
  Grid grid_of(uint32_t port) const { return Grid::of(question_.shapes[port].extents); }

  // The finer answers rest on more scalars, so they are sought only for what seems to go far.
  Reach narrowest(size_t gather, uint32_t port) {
    Reach best = direct(gather, port, Guards::Ignored);
    const auto consider = [&](const std::optional<Reach>& other) {
      if (other && width_of(*other) < width_of(best)) best = *other;
    };
    const auto is_wide = [&] { return width_of(best) > 2 * ir::kMaxLookDistance + 1; };
    if (is_wide() && accesses_.is_guarded(gather)) consider(direct(gather, port, Guards::Heeded));
    if (is_wide()) consider(factored(gather, port));
    return best;
  }

  Reach direct(size_t gather, uint32_t port, Guards guards) {
    const Reach reach = reach_through(accesses_.map_of(gather, facts_, guards, answer_.rests_on),
                                      question_.views[port], grid_of(port).axis, question_.axis);
    if (reach.scale != 0) return reach;
    // The only position is 0, so this may as well follow it.
    const bool is_single = question_.axis < ir::kMaxRank && question_.space[question_.axis] == 1;
    return {is_single ? 1 : 0, reach.offsets / reach.divisor};
  }

  // For a line that the kernel takes as rows, as in a[(row + 1) % n * n + column].
  std::optional<Reach> factored(size_t gather, uint32_t port) {
    const ir::Extents& line = question_.space;
    if (question_.axis != 0 || ir::Shape{line}.count() != line[0] || port >= 64 ||
        question_.shapes[port].extents != line || !question_.views[port].is_whole()) {
      return std::nullopt;
    }
    const ir::Shape factors =
        ir::find_factors(kernel_, accesses_, facts_, uint64_t{1} << port, answer_.rests_on);
    if (factors.rank == 1) return std::nullopt;
    const ir::CallFacts flat{factors.extents, operands_, facts_.scalars, true};
    const ir::AccessMap map = accesses_.map_of(gather, flat, Guards::Heeded, answer_.rests_on);
    const Grid grid = Grid::of(factors.extents);
    Reach reach = reach_through(map, graph::View::of_all(factors), grid.axis, grid.axis);
    if (reach.scale != 1 || reach.divisor != 1) return std::nullopt;
    reach.offsets = reach.offsets * grid.row_length;
    for (uint32_t axis = 0; axis < grid.axis; axis++) {
      const ir::Subscript& faster = map.subscripts[axis];
      if (faster.is_shift_along(axis) && faster.spread() == ir::Interval{}) continue;
      reach.offsets = reach.offsets + ir::Interval{1 - grid.row_length, grid.row_length - 1};
      break;
    }
    return reach;
  }

  const ir::Kernel& kernel_;
  const ir::Accesses& accesses_;
  Answer& answer_;
  const Question& question_;
  std::vector<ir::Extents> operands_;
  ir::CallFacts facts_;
};

const std::vector<Reach>& Reaches::of(const graph::Routine& routine, const graph::Graph& graph,
                                      const graph::Node& node, std::span<const ir::Shape> shapes,
                                      uint32_t axis) {
  question_.views.clear();
  positional_.clear();
  for (const graph::Use& use : graph.uses_of(node)) {
    question_.views.push_back(graph.view_of(node, use));
    positional_.push_back(
        positional_reach(question_.views.back(), shapes[positional_.size()], axis));
  }
  if (routine.is_copy()) return positional_;
  Known& known = known_.try_emplace(routine.id, *routine.code()).first->second;
  if (known.accesses.gather_count() == 0) return positional_;

  question_.space = node.space.extents;
  question_.axis = axis;
  question_.shapes.assign(shapes.begin(), shapes.end());
  const uint64_t* scalars = graph.scalars.data() + node.first_word;
  for (const Answer& old : known.answers) {
    if (old.question == question_ &&
        has_same_words(old.rests_on, routine, old.scalars.data(), scalars)) {
      return old.reaches;
    }
  }
  if (known.answers.size() == kMaxKeptReaches) known.answers.pop_back();
  known.answers.push_front({question_, {scalars, scalars + routine.scalar_words}, 0, positional_});
  Inquiry(*routine.code(), known.accesses, known.answers.front()).run();
  return known.answers.front().reaches;
}

}  // namespace freshet::split
