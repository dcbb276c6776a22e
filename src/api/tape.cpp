#include "freshet/tape.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <stdexcept>

#include "api/handle_history.h"
#include "api/quantities.h"
#include "api/reassignments.h"
#include "grad/modes.h"
#include "runtime/process/fork.h"
#include "runtime/profile/sites.h"
#include "runtime/record/exceptions.h"
#include "runtime/record/handles.h"
#include "runtime/record/recording.h"
#include "runtime/record/scalars.h"
#include "runtime/record/tape_machine.h"
#include "runtime/record/taping.h"
#include "runtime/streams/shutdown.h"

namespace freshet {
namespace {

using runtime::Lock;
using runtime::Recording;

// While one exists, a tape that has stopped records this thread again.
class Resumption {
 public:
  explicit Resumption(Recording& tape) : tape_(tape) { set(Recording::State::Resumed); }
  ~Resumption() { set(Recording::State::Stopped); }
  Resumption(const Resumption&) = delete;
  Resumption& operator=(const Resumption&) = delete;

 private:
  void set(Recording::State state) {
    const Lock lock(runtime::tapes_mutex());
    runtime::set_state(tape_, state);
  }

  Recording& tape_;
};

std::string message_for(const grad::NoDerivative& refusal) {
  const runtime::profile::Site site{refusal.site};
  const std::string line = runtime::profile::lines_of({&site, 1})[site];
  return fmt::format("gradient: {}{}{}", line, line.empty() ? "" : ": ", refusal.what());
}

// One question to a tape that has stopped.
class Question {
 public:
  Question(Recording& tape, const api::HandleHistory& handles,
           const api::Reassignments& reassignments, const Quantities& targets,
           const Quantities& sources)
      : tape_(tape), targets_(targets) {
    for (const Quantity& source : sources) {
      if (source.is_stream() && reassignments.has_changed(source.handle(), source.stream().view()))
        reassigned_ = sources_.size();
      const Quantity first = handles.first_of(source);
      if (first.is_scalar()) assigned_.push_back(sources_.size());
      sources_.push_back(first.is_scalar() || first.is_stream() ? first : source);
    }
    set_busy(true);
  }
  ~Question() { set_busy(false); }
  Question(const Question&) = delete;
  Question& operator=(const Question&) = delete;

  // With no derivatives given, there is one target and its cotangent is 1.
  Quantities answer(bool is_reverse, const Quantities* given) {
    const Quantities& asked = is_reverse ? sources_ : targets_;
    Quantities results;
    try {
      results = derive(is_reverse, given);
    } catch (const grad::NoDerivative& refusal) {
      errors_.add(runtime::make_mark(brook::BR_ERROR_NOT_SUPPORTED, message_for(refusal)));
      for (const Quantity& each : asked) results.push_back(api::zeros_like(each));
    }
    if (runtime::uses_exceptions && errors_.has_error()) {
      errors_.raise();
      runtime::throw_if_wanted(nullptr);
    }
    for (const Quantity& result : results) api::spoil(result, errors_);
    return results;
  }

 private:
  void set_busy(bool is_busy) {
    const Lock lock(runtime::tapes_mutex());
    tape_.is_busy = is_busy;
  }

  Quantities derive(bool is_reverse, const Quantities* given) {
    if (runtime::taping::is_on_here()) {
      throw grad::NoDerivative(
          "another tape is recording, and would not see how this gradient "
          "depends on its sources; stop that one first");
    }
    if (reassigned_) {
      throw grad::NoDerivative(fmt::format(
          "source {} names another stream than when the tape began, because of '=' or std::swap; "
          "use streamSwap, or keep a handle for the stream that you mean",
          *reassigned_));
    }
    find_ends();
    std::vector<api::Place>& seeded = is_reverse ? target_places_ : source_places_;
    std::vector<grad::End>& ends = is_reverse ? target_ends_ : source_ends_;
    const Quantities seeds = given != nullptr ? *given : Quantities{api::one_like(targets_[0])};
    const char* const noun = is_reverse ? "cotangent" : "tangent";
    if (seeds.size() != ends.size()) {
      throw grad::NoDerivative(fmt::format("there are {} {}s, but {} {}s", ends.size(),
                                           is_reverse ? "target" : "source", seeds.size(), noun));
    }
    for (size_t i = 0; i < ends.size(); i++)
      ends[i].derivative = seeded[i].derivative_from(seeds[i], fmt::format("{} {}", noun, i));
    std::erase_if(ends, [](const grad::End& end) { return end.derivative == nullptr; });

    runtime::TapeMachine machine;
    const std::vector<grad::Held> found =
        is_reverse ? grad::pull_back(tape_.program(), tape_.checkpoints(), machine, target_ends_,
                                     source_ends_)
                   : grad::push_forward(tape_.program(), tape_.checkpoints(), machine, source_ends_,
                                        target_ends_);
    Quantities results;
    for (const api::Place& place : is_reverse ? source_places_ : target_places_)
      results.push_back(place.quantity_from(found[results.size()]));
    return results;
  }

  void find_ends() {
    for (size_t i = 0; i < sources_.size(); i++)
      api::require_floats(sources_[i], fmt::format("source {}", i));
    for (size_t i = 0; i < targets_.size(); i++)
      api::require_floats(targets_[i], fmt::format("target {}", i));
    const Resumption resumption(tape_);
    for (const Quantity& source : sources_) {
      const api::Place& place = source_places_.emplace_back(source);
      const Lock lock(runtime::tapes_mutex());
      runtime::Stream& stream = *place.view().stream;
      const uint32_t value =
          source.is_scalar() ? tape_.value_of(stream) : tape_.first_value_of(stream);
      if (value == graph::kNone && place.view().shape.count() > 0)
        refuse_overwritten(source_ends_.size());
      source_ends_.push_back(
          {place.view().shape.count() > 0 ? value : graph::kNone, place.view().box()});
    }
    for (const Quantity& target : targets_) {
      const api::Place& place = target_places_.emplace_back(
          target.is_scalar() ? Quantity(api::whole_cell(on_tape(*target.scalar().expression())))
                             : target);
      runtime::View& view = place.view();
      const bool is_empty = view.shape.count() == 0;
      if (!is_empty) require_known(*view.stream);
      if (tape_.may_fail) runtime::finish(view);
      const Lock lock(runtime::tapes_mutex());
      target_ends_.push_back({is_empty ? graph::kNone : tape_.value_of(*view.stream), view.box()});
      const Lock of_engine(view.stream->engine->mutex);
      errors_.inherit(view.stream->value->marks);
    }
    for (const size_t source : assigned_) {
      if (!is_read(source_ends_[source].value)) refuse_overwritten(source);
    }
  }

  [[noreturn]] static void refuse_overwritten(size_t source) {
    throw grad::NoDerivative(fmt::format(
        "source {} is overwritten before it is read, so nothing depends on it; fill it before the "
        "tape begins, and if names are exchanged, keep one for the start",
        source));
  }

  bool is_read(uint32_t value) const {
    return std::ranges::any_of(tape_.program().steps, [&](const grad::Step& step) {
      return std::ranges::count(step.operands, value, &grad::Operand::reads) > 0;
    });
  }

  bool knows(const runtime::Stream& stream) const {
    const Lock lock(runtime::tapes_mutex());
    return tape_.knows(stream);
  }

  void require_known(const runtime::Stream& stream) const {
    if (knows(stream)) return;
    throw grad::NoDerivative(
        "a target comes from the host, or was computed while the tape was not recording; make the "
        "last call, such as the sum, before the tape stops");
  }

  // Arithmetic on Scalars is recorded when its result is first used, which may be only now. If the
  // host has asked for it meanwhile, it has a cell that the tape knows nothing of.
  AnyScalar on_tape(const runtime::Expression& given) const {
    using Kind = runtime::Expression::Kind;
    const runtime::Expression& current = given.current();
    const bool is_stored = current.kind == Kind::Stored;
    if (!runtime::may_hold_reals(given) || (is_stored && knows(*current.cell.view()->stream)))
      return runtime::handle_of(current);
    if (given.kind == Kind::Stored) require_known(*given.cell.view()->stream);
    if (given.kind == Kind::Plain)
      return runtime::plain_scalar(given.component, given.plain.data(), given.bytes);
    std::vector<AnyScalar> operands;
    for (const AnyScalar& operand : given.operands) {
      if (operand.expression() != nullptr) operands.push_back(on_tape(*operand.expression()));
    }
    return given.kind == Kind::Vector ? runtime::vector_of(operands)
                                      : runtime::operation_on(given.op, given.type, operands);
  }

  const runtime::Unheard unheard_;
  Recording& tape_;
  const Quantities& targets_;
  Quantities sources_;
  std::vector<size_t> assigned_;  // the Scalars among them that have had other values since
  std::optional<size_t> reassigned_;
  std::vector<api::Place> source_places_;
  std::vector<api::Place> target_places_;
  std::vector<grad::End> source_ends_;
  std::vector<grad::End> target_ends_;
  runtime::Marks errors_;
};

}  // namespace

struct Tape::State {
  explicit State(size_t budget) : recording(std::make_shared<Recording>(budget)) {
    runtime::note_use_of_devices();  // the lock of tapes is held over work on streams
    const Lock lock(runtime::tapes_mutex());
    runtime::all_tapes().push_back(recording);
    runtime::existing_tapes++;
    runtime::set_state(*recording, Recording::State::Recording);
  }

  ~State() {
    const Lock lock(runtime::tapes_mutex());
    runtime::set_state(*recording, Recording::State::Stopped);
    std::erase(runtime::all_tapes(), recording);
    runtime::existing_tapes--;
  }

  void stop() {
    handles.stop();
    reassignments.stop();
    const Lock lock(runtime::tapes_mutex());
    if (recording->state == Recording::State::Recording)
      runtime::set_state(*recording, Recording::State::Stopped);
  }

  static Quantities ask(State* state, const Quantities& targets, const Quantities& sources,
                        bool is_reverse, const Quantities* given) {
    if (state == nullptr) throw std::invalid_argument("freshet::Tape: it has been moved from");
    state->stop();
    const std::lock_guard lock(state->asking);
    return Question(*state->recording, state->handles, state->reassignments, targets, sources)
        .answer(is_reverse, given);
  }

  const std::shared_ptr<Recording> recording;
  api::HandleHistory handles;
  api::Reassignments reassignments;
  std::mutex asking;
};

Tape::Tape(size_t budget) : state_(std::make_unique<State>(budget)) {}
Tape::Tape(Tape&& other) noexcept = default;
Tape& Tape::operator=(Tape&& other) noexcept = default;
Tape::~Tape() = default;

void Tape::stop() {
  if (state_ != nullptr) state_->stop();
}

Quantities Tape::gradient(const Quantity& loss, const Quantities& sources) {
  return State::ask(state_.get(), {loss}, sources, true, nullptr);
}

Quantities Tape::vjp(const Quantities& targets, const Quantities& sources,
                     const Quantities& cotangents) {
  return State::ask(state_.get(), targets, sources, true, &cotangents);
}

Quantities Tape::jvp(const Quantities& targets, const Quantities& sources,
                     const Quantities& tangents) {
  return State::ask(state_.get(), targets, sources, false, &tangents);
}

}  // namespace freshet
