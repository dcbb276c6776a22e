#include "runtime/record/taping.h"

#include <algorithm>

#include "graph/collective.h"
#include "runtime/record/handles.h"
#include "runtime/record/recording.h"
#include "runtime/record/tape_machine.h"
#include "runtime/streams/elements.h"

namespace freshet::runtime {
namespace {

using StepKind = grad::Step::Kind;
using TapeState = Recording::State;

thread_local uint32_t unheard_depth = 0;

bool is_own(const std::shared_ptr<Recording>& tape) {
  return tape->state != TapeState::Stopped && tape->thread == std::this_thread::get_id();
}

// A tape that does not hear this thread must still learn that one of its streams has changed.
template <class Note>
void tell_tapes(const Note& note, Arguments written = {}) {
  const Lock lock(tapes_mutex());
  const bool is_heard_by_others = unheard_depth == 0 && std::ranges::none_of(all_tapes(), is_own);
  for (const std::shared_ptr<Recording>& tape : all_tapes()) {
    const bool is_recording = tape->state == TapeState::Recording;
    if (is_own(tape) || (is_recording && is_heard_by_others)) {
      note(*tape);
      continue;
    }
    for (const brook::detail::Argument& each : written) {
      if (is_recording && tape->knows(*each.view->stream)) tape->note_loan(*each.view->stream);
    }
  }
}

std::vector<brook::detail::Argument> written_by(const grad::Code& code, Arguments arguments) {
  std::vector<brook::detail::Argument> written;
  for (uint32_t port = 0; port < code.port_count() && recording_tapes > 1; port++) {
    const brook::detail::Argument& argument = arguments[code.slot_of(port)];
    if (code.usage(port).writes && argument.view != nullptr) written.push_back(argument);
  }
  return written;
}

bool is_running_sum(const grad::Code& code, const graph::Collective& meaning, Arguments arguments) {
  const auto holds_floats = [&](size_t i) {
    const ir::Layout* layout = numbers_in(form_of(*arguments[i].view->stream));
    return layout != nullptr && grad::has_reals(*layout);
  };
  if (meaning.kind != graph::Collective::Kind::Scan || code.port_count() != 2 || !holds_floats(1))
    return false;
  if (meaning.fold == nullptr) return holds_floats(0);
  const ir::Block& combine = meaning.fold->reduction->combine;
  const size_t fields = combine.yields.size();
  size_t field = 0;
  return std::ranges::all_of(combine.yields, [&](ir::Value sum) {
    const auto made = std::ranges::find(combine.instrs, ir::Values{sum}, &ir::Instr::results);
    const ir::Values pair = {combine.params[field], combine.params[fields + field]};
    field++;
    return made != combine.instrs.end() && made->op == ir::Op::Add &&
           std::ranges::is_permutation(made->args, pair);
  });
}

}  // namespace

Mutex& tapes_mutex() {
  static Mutex mutex;
  return mutex;
}

std::vector<std::shared_ptr<Recording>>& all_tapes() {
  static auto& all = *new std::vector<std::shared_ptr<Recording>>;  // outlives static tapes
  return all;
}

void set_state(Recording& tape, TapeState state) {
  if (tape.state != TapeState::Stopped) recording_tapes--;
  if (state != TapeState::Stopped) recording_tapes++;
  tape.state = state;
  tape.thread = std::this_thread::get_id();
}

std::vector<std::shared_ptr<Recording>> tapes_here() {
  std::vector<std::shared_ptr<Recording>> here;
  tell_tapes([&](const Recording& tape) {
    here.push_back(*std::ranges::find(all_tapes(), &tape, &std::shared_ptr<Recording>::get));
  });
  return here;
}

Unheard::Unheard() { unheard_depth++; }
Unheard::~Unheard() { unheard_depth--; }

bool taping::is_on_here() {
  bool is_on = false;
  if (is_taping()) tell_tapes([&](const Recording&) { is_on = true; });
  return is_on;
}

void taping::note_call(Kernel& kernel, Arguments arguments, const plan::Shape& space) {
  std::vector<ir::Resize> resizes;
  find_resizes(kernel, arguments, space, resizes);
  grad::Code& code = kernel.differentiable(resizes);
  const auto note = [&](Recording& tape) {
    tape.may_fail |= kernel.needs_guard();
    tape.note_call(code, arguments, space);
  };
  tell_tapes(note, written_by(code, arguments));
}

void taping::note_places(Stream& places) {
  tell_tapes([&](Recording& tape) { tape.note_places(places); });
}

void taping::note_collective(grad::Code& code, const graph::Collective& meaning,
                             Arguments arguments) {
  const StepKind kind =
      is_running_sum(code, meaning, arguments) ? StepKind::RunningSum : StepKind::Call;
  const profile::Site site = kind == StepKind::Call ? profile::current_site() : profile::Site();
  const auto note = [&](Recording& tape) {
    tape.note_call(code, arguments, arguments[0].view->shape, kind, meaning.is_exclusive, site);
  };
  tell_tapes(note, written_by(code, arguments));
}

void taping::note_assign(View& to, View& from) {
  const Stream& target = *to.stream;
  const Stream& source = *from.stream;
  if (to.shape.count() == 0 || !to.shape.is_congruent(from.shape) ||
      target.element_bytes != source.element_bytes ||
      !may_stand_for(source.component, target.component)) {
    return;
  }
  tell_tapes([&](Recording& tape) { tape.note_transfer(StepKind::Copy, to, from); },
             std::array{brook::detail::Argument{&to}});
}

void taping::note_reshape(Stream& to, View& from) {
  tell_tapes([&](Recording& tape) {
    tape.note_birth(to);
    tape.note_transfer(StepKind::Reshape, to, from);
  });
}

void taping::note_birth(Stream& stream) {
  tell_tapes([&](Recording& tape) { tape.note_birth(stream); });
}

void taping::note_cell(Stream& cell) {
  tell_tapes([&](Recording& tape) { tape.value_of(cell); });
}

void taping::note_leak(View& view, std::string_view how, bool is_cell) {
  if (view.shape.count() == 0) return;
  tell_tapes([&](Recording& tape) { tape.note_leak(*view.stream, how); });
  if (!is_cell || unheard_depth > 0) return;
  const Lock lock(tapes_mutex());
  for (const std::shared_ptr<Recording>& tape : all_tapes()) {
    if (tape->state == TapeState::Stopped && !tape->is_busy && tape->knows(*view.stream))
      tape->note_leak(*view.stream, how);
  }
}

void taping::note_loan(View& view, bool may_change, Owner owner) {
  if (view.shape.count() == 0) return;
  const auto note = [&](Recording& tape) {
    if (owner == Owner::Other && !tape.knows(*view.stream)) return tape.note_loan(*view.stream);
    tape.note_leak(*view.stream, "was handed to another library");
    if (may_change) tape.note_loan(*view.stream);
  };
  const brook::detail::Argument lent{&view};
  tell_tapes(note, {&lent, may_change ? 1U : 0U});
}

void taping::upload(View& view, const void* from, Upload* how) {
  Stream& stream = *view.stream;
  if (from == nullptr || view.shape.count() == 0) return how(view, from);
  if (view.shape.is_congruent(stream.shape)) {
    tell_tapes([&](Recording& tape) { tape.note_upload(stream); },
               std::array{brook::detail::Argument{&view}});
    return how(view, from);
  }
  const brook::stream part = stream_beside(&view, stream.element_bytes, view.shape);
  made_of(stream.component, part.view());
  taping::upload(*part.view(), from, how);
  assign_on_tapes(view, *part.view());
}

}  // namespace freshet::runtime
