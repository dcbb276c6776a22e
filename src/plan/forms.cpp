#include "plan/forms.h"

#include <algorithm>
#include <utility>

#include "ir/analysis/walks.h"
#include "ir/passes/factor.h"
#include "ir/passes/stencil.h"
#include "ir/simplify.h"
#include "plan/stages.h"

namespace freshet::plan {
namespace {

using Guards = ir::Accesses::Guards;

constexpr size_t kMaxAnswers = 64;
constexpr size_t kMaxForms = 16;  // offsets that follow a scalar must not compile without end
constexpr int kMaxUnrolledNesting = 3;
constexpr uint32_t kMinSharedRow = 32;  // shorter rows would leave lanes idle

bool agree_on(ir::ScalarSet scalars, const Routine& routine, const uint64_t* a, const uint64_t* b) {
  return std::ranges::all_of(routine.scalars, [&](const graph::ScalarPort& port) {
    return (scalars & ir::scalar_bit(port.slot)) == 0 ||
           std::equal(a + port.first_word, a + port.first_word + port.words, b + port.first_word);
  });
}

// Bit n: operand n is gathered from a whole value that has the extents of the space.
uint64_t stencil_candidates(const Draft& draft, const Call& call) {
  const std::span<const Use> uses = draft.uses_of(call);
  uint64_t candidates = 0;
  for (size_t port = 0; port < std::min<size_t>(uses.size(), 64); port++) {
    const bool is_gather = call.routine->ports[port].role == ir::Role::Gather;
    if (is_gather && uses[port].reads != kNone && uses[port].view == kNone) {
      candidates |= uint64_t{1} << port;
    }
  }
  return candidates;
}

}  // namespace

// Works out one answer.
class Forms::Inquiry {
 public:
  Inquiry(Forms& forms, const Draft& draft, const Call& call, Answer& answer)
      : forms_(forms),
        known_(&forms.known(*call.routine)),
        answer_(answer),
        facts_{call.space.extents, answer.operands, draft.graph().scalars_of(call)},
        guards_(call.lift != Call::Lift::None ? Guards::Heeded : Guards::Ignored),
        candidates_(answer.candidates) {
    can_be_factored_ = call.space.count() == call.space.extents[0] && !is_batchable(call) &&
                       !call.routine->reduces;
  }

  void run() {
    const Question& question = answer_.question;
    if (question.goal == Goal::Gathers) return find_gathers();
    if (question.goal == Goal::Map) candidates_ = 0;
    if (question.goal == Goal::Stencil) unroll_short_loops();
    answer_.form =
        derive(question.rank != 0 ? Shape{question.space, question.rank} : answer_.space);
    if (question.rank != 0 || !can_be_factored_) return;
    if (question.goal == Goal::Stencil && answer_.form.near == candidates_) return;
    const Shape factors =
        ir::find_factors(code(), known_->accesses, facts_, candidates_, answer_.rests_on);
    if (factors.rank == 1) return;
    const Form factored = derive(factors);
    const bool shares =
        factored.routine->sharing_axes != 0 ||
        (known_->routine.may_turn && !ir::turned_gathers(*factored.routine->code(), 1).empty());
    const bool gains = question.goal == Goal::Map ? shares && factors.extents[0] >= kMinSharedRow
                                                  : factored.near > answer_.form.near &&
                                                        (answer_.form.near & ~factored.near) == 0;
    if (gains) answer_.form = factored;
  }

 private:
  const ir::Kernel& code() const { return *known_->routine.code(); }

  void find_gathers() {
    for (size_t i = 0; i < known_->accesses.gather_count(); i++) {
      answer_.gathers.push_back(
          {code().params[known_->accesses.gather(i).slot].binding,
           known_->accesses.map_of(i, facts_, Guards::Ignored, answer_.rests_on)});
    }
  }

  void unroll_short_loops() {
    for (int nesting = 0; nesting < kMaxUnrolledNesting; nesting++) {
      if (!known_->routine.has_loop || known_->routine.reduces) return;
      const ir::LoopTrips trips =
          ir::find_short_loops(code(), known_->accesses, facts_, answer_.rests_on);
      auto found = known_->unrolled.find(trips);
      if (found == known_->unrolled.end()) {
        if (trips.empty() || known_->unrolled.size() == kMaxForms) return;
        found = known_->unrolled.emplace(trips, ir::simplify(ir::unroll(code(), trips))).first;
      }
      known_ = &forms_.known(found->second);
    }
  }

  // If there are too many forms already, the routine itself over the call's own space.
  Form derive(const Shape& space) {
    ir::CallFacts facts = facts_;
    facts.is_flat = !space.is_congruent(answer_.space);
    facts.space = space.extents;
    Derivation how{.looks = ir::find_looks(code(), known_->accesses, facts, candidates_, guards_,
                                           answer_.rests_on)};
    if (facts.is_flat) {
      how.flat_rank = space.rank;
      how.coordinates = known_->accesses.coordinates(facts, answer_.rests_on);
      std::ranges::sort(how.coordinates);
    }
    Form form{.space = space};
    for (size_t i = 0; i < how.looks.size(); i++) {
      if (how.looks[i]) note_look(*how.looks[i], known_->accesses.gather(i), how.flat_rank, form);
    }
    if (form.near != 0 && !facts.is_flat) {
      how.tests = ir::find_decided_tests(code(), facts, ir::sizes_among_scalars(code(), facts),
                                         answer_.rests_on);
      how.walls = ir::find_scalar_walls(code(), facts, answer_.rests_on);
    }
    const Derived* derived = form.near != 0 || facts.is_flat ? code_for(how) : nullptr;
    if (derived == nullptr)
      return {.routine = &known_->routine, .space = answer_.space, .stage = known_->stage};
    form.routine = &derived->routine;
    form.stage = derived->stage;
    return form;
  }

  void note_look(const ir::Look& look, const ir::Instr& gather, uint32_t flat_rank,
                 Form& form) const {
    form.near |= uint64_t{1} << code().params[gather.slot].binding;
    if (flat_rank == 0) return;
    const ir::Border border = look.axes[flat_rank - 1].border;
    form.needs_ends |= look.carries && border == ir::Border::Clamp;
    form.joins_ends |= border == ir::Border::Wrap;
  }

  const Derived* code_for(const Derivation& how) {
    if (const auto found = known_->derived.find(how); found != known_->derived.end())
      return &found->second;
    if (known_->derived.size() == kMaxForms) return nullptr;
    const ir::Kernel factored = how.flat_rank != 0
                                    ? ir::factor(code(), how.flat_rank, how.coordinates)
                                    : ir::decide(code(), how.tests, how.walls);
    return &known_->derived
                .emplace(how, ir::simplify(ir::as_stencil(factored, how.looks, how.flat_rank)))
                .first->second;
  }

  Forms& forms_;
  Known* known_;
  Answer& answer_;
  ir::CallFacts facts_;
  Guards guards_;
  uint64_t candidates_;
  bool can_be_factored_ = false;
};

Forms::Derived::Derived(ir::Kernel code) : routine(std::move(code)), stage(stage_of(routine)) {
  stage.gathered_bytes = 0;  // beside a stencil, mostly small tables
}

Forms::Known::Known(const Routine& its_routine)
    : routine(its_routine), accesses(*its_routine.code()), stage(stage_of(its_routine)) {
  stage.gathered_bytes = 0;
}

void Forms::forget_old_answers() {
  if (!std::exchange(has_too_many_, false)) return;
  for (auto& [id, each] : known_) each.answers.resize(std::min(each.answers.size(), kMaxAnswers));
}

Forms::Known& Forms::known(const Routine& routine) {
  return known_.try_emplace(routine.id, routine).first->second;
}

Form Forms::find(Draft& draft, const Call& call, const Question& question) {
  const Known& facts = known(*call.routine);
  const bool is_factored = question.rank != 0 && question.space != call.space.extents;
  const bool can_differ =
      is_factored || call.routine->has_loop || facts.accesses.gather_count() > 0;
  const Answer* found = can_differ ? answer(draft, call, question) : nullptr;
  return found != nullptr
             ? found->form
             : Form{.routine = call.routine, .space = call.space, .stage = facts.stage};
}

const std::vector<Forms::Gather>& Forms::gathers(Draft& draft, const Call& call) {
  return answer(draft, call, {Goal::Gathers})->gathers;
}

// Null for a small call that would cost more to look at than a sweep could save.
const Forms::Answer* Forms::answer(Draft& draft, const Call& call, const Question& question) {
  std::deque<Answer>& answers = known(*call.routine).answers;
  const uint64_t* scalars = draft.graph().scalars.data() + call.first_word;
  operands_.clear();
  for (const Use& use : draft.uses_of(call)) {
    operands_.push_back(draft.graph().view_of(call, use).box.shape.extents);
  }
  const uint64_t candidates = stencil_candidates(draft, call);
  auto found = std::ranges::find_if(answers, [&](const Answer& old) {
    return old.space == call.space && old.question == question && old.candidates == candidates &&
           old.operands == operands_ &&
           agree_on(old.rests_on, *call.routine, old.scalars.data(), scalars);
  });
  if (found == answers.end()) {
    if (answers.size() >= kMaxAnswers) {
      if (is_batchable(call) && question.goal != Goal::Gathers) return nullptr;
      has_too_many_ = true;
    }
    Answer fresh{question,
                 call.space,
                 candidates,
                 operands_,
                 {scalars, scalars + call.routine->scalar_words}};
    Inquiry(*this, draft, call, fresh).run();
    answers.push_front(std::move(fresh));
    found = answers.begin();
  }
  draft.rely_on_extents(call);
  draft.rely_on_scalars(call, found->rests_on);
  return &*found;
}

}  // namespace freshet::plan
