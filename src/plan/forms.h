// Other routines that do what a call does, given the facts of that call.
#pragma once

#include <deque>
#include <map>
#include <memory>
#include <unordered_map>
#include <vector>

#include "ir/analysis/looks.h"
#include "ir/passes/decide.h"
#include "ir/passes/unroll.h"
#include "ir/passes/walls.h"
#include "plan/draft.h"
#include "plan/group.h"

namespace freshet::plan {

// It has the call's operands and scalars.
struct Form {
  const Routine* routine;
  Shape space;        // the call's own, or its line factored into rows
  uint64_t near = 0;  // bit n: operand n was a Gather, and is an Input with Neighbours
  // Of a factored line: it is wrong near its ends (ir/passes/ends.h), or looks from one to the
  // other.
  bool needs_ends = false;
  bool joins_ends = false;
  Stage stage;
};

// Remembers its answers, so that in a loop each is a comparison of a few words. Each answer makes
// the draft rely on the facts behind it.
class Forms {
 public:
  // Only between plans, since all the passes of one must get the same answers.
  void forget_old_answers();

  // As a stage of a sweep, with short loops unrolled, and a line factored if that helps.
  Form stencil(Draft& draft, const Call& call) { return find(draft, call, {Goal::Stencil}); }
  Form stencil_over(Draft& draft, const Call& call, const Shape& space) {
    return find(draft, call, {Goal::Stencil, space.extents, space.rank});
  }
  // As a map, with a line factored if the kernel divides its position by the length of a row.
  Form map(Draft& draft, const Call& call) { return find(draft, call, {Goal::Map}); }
  Form map_over(Draft& draft, const Call& call, const Shape& space) {
    return find(draft, call, {Goal::Map, space.extents, space.rank});
  }

  // One for each gather of the routine, with its operand.
  struct Gather {
    uint32_t operand;
    ir::AccessMap map;
  };
  const std::vector<Gather>& gathers(Draft& draft, const Call& call);

 private:
  enum class Goal : uint8_t { Stencil, Map, Gathers };
  struct Question {
    Goal goal;
    Extents space = {};
    uint32_t rank = 0;  // 0 leaves the space to be chosen

    bool operator==(const Question&) const = default;
  };
  struct Answer {
    Question question;
    Shape space;
    uint64_t candidates = 0;
    std::vector<Extents> operands;
    std::vector<uint64_t> scalars;
    ir::ScalarSet rests_on = 0;
    Form form;
    std::vector<Gather> gathers;
  };
  // How a form's code is made from a routine's.
  struct Derivation {
    uint32_t flat_rank = 0;
    std::vector<ir::Coordinate> coordinates;
    ir::Looks looks;
    ir::DecidedTests tests;
    ir::Walls walls;

    auto operator<=>(const Derivation&) const = default;
  };
  struct Derived {
    explicit Derived(ir::Kernel code);

    Routine routine;
    Stage stage;
  };
  struct Known {
    explicit Known(const Routine& its_routine);

    const Routine& routine;
    ir::Accesses accesses;
    Stage stage;
    std::deque<Answer> answers;  // the latest first
    std::map<ir::LoopTrips, Routine> unrolled;
    std::map<Derivation, Derived> derived;
  };
  class Inquiry;

  Form find(Draft& draft, const Call& call, const Question& question);
  const Answer* answer(Draft& draft, const Call& call, const Question& question);
  Known& known(const Routine& routine);

  std::unordered_map<uint32_t, Known> known_;  // by routine
  std::vector<Extents> operands_;
  bool has_too_many_ = false;
};

}  // namespace freshet::plan
