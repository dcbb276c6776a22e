#include "grad/routes.h"

#include <algorithm>

#include "ir/analysis/looks.h"
#include "ir/passes/unroll.h"

namespace freshet::grad {
namespace {

using Guards = ir::Accesses::Guards;
using ir::AccessMap;
using ir::kMaxRank;

constexpr int kMostUnrolledLevels = 3;
constexpr size_t kMostChoices = 27;
constexpr size_t kMostRoutedGathers = 512;

const ir::Accesses& accesses_of(Code& code) {
  return code.remember({Derived::Accesses, {}}, [&] { return ir::Accesses(code.kernel()); });
}

Code& with_short_loops_unrolled(Code& given_code, std::span<const Varies> given,
                                const ir::CallFacts& call, ir::ScalarSet& rests_on) {
  Code* code = &given_code;
  for (int level = 0; level < kMostUnrolledLevels; level++) {
    const ir::Accesses& accesses = accesses_of(*code);
    const Variation& variation = Variation::of(*code, given);
    bool gains = false;
    for (size_t i = 0; i < accesses.gather_count(); i++)
      gains |= accesses.is_in_loop(i) && variation.has_derivative(accesses.gather(i).result());
    if (!gains) break;
    const ir::LoopTrips trips = ir::find_short_loops(code->kernel(), accesses, call, rests_on);
    if (trips.empty()) break;
    code = &code->derive({Derived::Unrolled, {trips.begin(), trips.end()}},
                         [&] { return ir::unroll(code->kernel(), trips); });
  }
  return *code;
}

bool is_exact(const AccessMap& map) {
  return std::ranges::all_of(map.subscripts, &ir::Subscript::is_exact);
}

bool is_stencil(const AccessMap& map) {
  for (uint32_t axis = 0; axis < kMaxRank; axis++) {
    if (!map.subscripts[axis].is_exact() || !is_near(map, axis)) return false;
  }
  return true;
}

bool is_identity(const AccessMap& map) {
  return is_stencil(map) && std::ranges::all_of(map.subscripts, [](const ir::Subscript& each) {
           return each.offsets.low == 0;
         });
}

// A subscript of which nothing is known may be anywhere, with no counter.
bool stays_inside(const AccessMap& map) {
  for (uint32_t axis = 0; axis < kMaxRank; axis++) {
    const ir::Subscript& subscript = map.subscripts[axis];
    const ir::Interval indices = subscript.indices(ir::Interval::below(map.space[subscript.axis]));
    if (!subscript.offsets.is_single() || !ir::Interval::below(map.operand[axis]).contains(indices))
      return false;
  }
  return true;
}

// Empty if there are too many, or they are not neighbours.
std::vector<Route::Choice> choices_of(const AccessMap& map, const ir::Shape& space) {
  std::vector<std::pair<Route::Choice, AccessMap>> all = {{{}, map}};
  for (uint32_t axis = 0; axis < kMaxRank; axis++) {
    const ir::Subscript& subscript = map.subscripts[axis];
    if (subscript.is_exact()) continue;
    const ir::Interval steps = subscript.spread();
    if (!subscript.is_shift_along(axis) || all.size() * steps.count() > kMostChoices ||
        !ir::Interval{-ir::kMaxLookDistance, ir::kMaxLookDistance}.contains(steps)) {
      return {};
    }
    for (auto [choice, narrowed] : std::exchange(all, {})) {
      for (int64_t step = steps.low; step <= steps.high; step++) {
        choice.steps[axis] = step;
        narrowed.subscripts[axis] = ir::Subscript::shift(axis, step, subscript.border);
        all.emplace_back(choice, narrowed);
      }
    }
  }
  std::vector<Route::Choice> choices;
  for (auto& [choice, narrowed] : all) {
    std::optional<std::vector<Piece>> pieces = pieces_of(narrowed, space);
    if (!pieces) return {};
    choices.push_back({choice.steps, std::move(*pieces)});
  }
  return choices;
}

class Router {
 public:
  Router(Code& code, const ir::Shape& space, const ir::CallFacts& call, ir::ScalarSet& rests_on)
      : kernel_(code.kernel()),
        accesses_(accesses_of(code)),
        space_(space),
        call_(call),
        rests_on_(rests_on) {}

  Route route(size_t gather) {
    if (accesses_.gather_count() > kMostRoutedGathers) return {Route::Kind::Atomic};
    const AccessMap map = map_of(gather, call_);
    if (is_identity(map)) return {Route::Kind::Own};
    const bool is_line = map.operand == map.space && space_.count() == space_.extents[0];
    if (const ir::Shape rows = is_line ? factors() : ir::Shape(); rows.rank > 1) {
      const AccessMap flat = map_of(gather, {rows.extents, call_.operands, call_.scalars, true});
      if (is_identity(flat)) return {Route::Kind::Own};
      if (is_stencil(flat)) return {Route::Kind::Temporary, choices_of(flat, rows), true};
    }
    std::vector<Route::Choice> choices = choices_of(map, space_);
    if (!choices.empty()) return {Route::Kind::Temporary, std::move(choices)};
    return {.kind = Route::Kind::Atomic,
            .stays_inside = stays_inside(map) || stays_inside_by_rows(gather)};
  }

  const std::optional<ir::Shape>& rows() const { return rows_; }

 private:
  // As in a matrix product over a line, which has `y = i / n` and `x = i % n`.
  bool stays_inside_by_rows(size_t gather) {
    const int64_t count = space_.extents[0];
    if (space_.rank != 1 || !accesses_.is_in_loop(gather)) return false;
    ir::ScalarSet more = rests_on_;
    const std::vector<int64_t> divisors = accesses_.divisors(call_, more);
    if (divisors.empty() || count % divisors[0] != 0) return false;
    ir::Shape rows{space_.extents, 2};
    rows.extents[0] = divisors[0];
    rows.extents[1] = count / divisors[0];
    ir::CallFacts flat{rows.extents, call_.operands, call_.scalars, true};
    flat.factors_operands = false;  // which would hide a clamp
    if (!stays_inside(accesses_.map_of(gather, flat, Guards::Ignored, more))) return false;
    rests_on_ = more;
    rows_ = rows;
    return true;
  }

  // Guards may keep a gather off the edges. But one that tests the time would need a new look at
  // every call.
  AccessMap map_of(size_t gather, const ir::CallFacts& call) {
    const AccessMap loose = accesses_.map_of(gather, call, Guards::Ignored, rests_on_);
    if (!accesses_.is_guarded(gather)) return loose;
    ir::ScalarSet more = rests_on_;
    const AccessMap fine = accesses_.map_of(gather, call, Guards::Heeded, more);
    const bool is_steady = (more & ~rests_on_ & ~ir::sizes_among_scalars(kernel_, call)) == 0;
    if (is_exact(loose) && !(is_steady && is_stencil(fine))) return loose;
    rests_on_ = more;
    return fine;
  }

  const ir::Shape& factors() {
    if (factors_) return *factors_;
    uint64_t lines = 0;
    for (size_t port = 0; port < std::min<size_t>(call_.operands.size(), 64); port++)
      lines |= uint64_t{call_.operands[port] == call_.space} << port;
    return factors_.emplace(ir::find_factors(kernel_, accesses_, call_, lines, rests_on_));
  }

  const ir::Kernel& kernel_;
  const ir::Accesses& accesses_;
  const ir::Shape& space_;
  const ir::CallFacts& call_;
  ir::ScalarSet& rests_on_;
  std::optional<ir::Shape> factors_;
  std::optional<ir::Shape> rows_;
};

// What is summed along the same axes shares a temporary.
ir::Extents folding_of(const Route& route) {
  for (const Route::Choice& choice : route.choices) {
    if (!choice.pieces.empty() && choice.pieces[0].is_folded())
      return choice.pieces[0].folded.extents;
  }
  return {};
}

}  // namespace

Routes find_routes(Code& code, std::span<const Varies> given, const ir::Shape& space,
                   const ir::CallFacts& call, ir::ScalarSet& rests_on) {
  Routes routes{&with_short_loops_unrolled(code, given, call, rests_on)};
  const ir::Accesses& accesses = accesses_of(*routes.code);
  const Variation& variation = Variation::of(*routes.code, given);
  Router router(*routes.code, space, call, rests_on);
  std::vector<std::pair<uint32_t, ir::Extents>> temporaries;
  for (size_t i = 0; i < accesses.gather_count(); i++) {
    const ir::Instr& gather = accesses.gather(i);
    Route& route = routes.gathers.emplace_back(
        variation.has_derivative(gather.result()) ? router.route(i) : Route());
    if (route.kind != Route::Kind::Temporary) continue;
    const std::pair wanted(gather.slot, folding_of(route));
    route.temporary = std::ranges::find(temporaries, wanted) - temporaries.begin();
    if (route.temporary < temporaries.size()) continue;
    temporaries.push_back(wanted);
    routes.temporaries.push_back(gather.slot);
  }
  routes.rows = router.rows();
  return routes;
}

}  // namespace freshet::grad
