#include "runtime/record/recording.h"

#include <algorithm>
#include <cstring>

#include "runtime/process/settings.h"
#include "runtime/record/tape_machine.h"

namespace freshet::runtime {
namespace {

using graph::kNone;
using StepKind = grad::Step::Kind;

constexpr uint32_t kMostStepsInTurn = 64;
// A kernel for edges or for Scalars may well be called several times in one turn.
constexpr uint64_t kSmallShare = 4;

bool covers_stream(const View& view) { return view.shape.is_congruent(view.stream->shape); }

}  // namespace

Recording::Recording(uint64_t budget) : checkpoints_(budget, memory_limit() / 2) {}

bool Recording::knows(const Stream& stream) const {
  const auto found = entries_.find(&stream);
  if (found == entries_.end() || found->second.current == kNone) return false;
  const Lock lock(stream.engine->mutex);
  return stream.is_taped;
}

Recording::Entry& Recording::entry_of(Stream& stream) {
  const Lock lock(stream.engine->mutex);
  if (!stream.is_taped) {
    for (const std::shared_ptr<Recording>& tape : all_tapes()) tape->forget(stream);
    stream.is_taped = true;
  }
  return entries_[&stream];
}

uint32_t Recording::add_value(const Stream& stream) {
  const grad::Form form = form_of(stream);
  return program_.add_value(form, numbers_in(form));
}

uint32_t Recording::value_of(Stream& stream) {
  Entry& entry = entry_of(stream);
  if (entry.current != kNone) {
    if (program_.values[entry.current].form.device != stream.engine) follow_roamer(stream, entry);
    if (std::exchange(entry.is_lent, false))
      program_.values[entry.current].leaks = program_.leaks.size();
    return entry.current;
  }
  entry.first = entry.current = add_value(stream);
  const Lock lock(stream.engine->mutex);
  Value& value = *stream.value;
  const bool is_lent = std::exchange(entry.is_lent, false) || stream.is_shared ||
                       value.contents().is_shared || value.contents().is_exported;
  const bool is_filled =
      value.is_stored() || value.is_pending || value.recipe != nullptr || value.spread != nullptr;
  if (is_filled && (entry.is_young || is_lent))
    program_.values.back().leaks = program_.leaks.size();
  return entry.current;
}

// It has moved to another device (streams/roaming.h), which is a copy.
void Recording::follow_roamer(Stream& stream, Entry& entry) {
  const uint32_t old = std::exchange(entry.current, add_value(stream));
  checkpoints_.note_read(program_, old, turn_, [&] {
    return TapeMachine().copy(grad::all_of(held_copy_of(stream)), program_.values[old].form);
  });
  program_.values[entry.current].step = program_.steps.size();
  const std::vector<grad::Operand> operands = {{old, kNone, stream.box()},
                                               {kNone, entry.current, stream.box()}};
  program_.steps.push_back({StepKind::Copy, nullptr, {}, operands, {}, turn_});
}

uint32_t Recording::first_value_of(Stream& stream) {
  value_of(stream);
  return entry_of(stream).first;
}

grad::Step Recording::begin_step(StepKind kind, grad::Code* code, const plan::Shape& space) {
  largest_space_ = std::max(largest_space_, space.count());
  const bool counts = code != nullptr && kSmallShare * space.count() >= largest_space_;
  if (steps_in_turn_++ == kMostStepsInTurn ||
      (counts && std::ranges::count(kernels_in_turn_, code) > 0)) {
    turn_++;
    steps_in_turn_ = 1;
    kernels_in_turn_.clear();
  }
  if (counts) kernels_in_turn_.push_back(code);
  return {kind, code, space, {}, {}, turn_, static_cast<uint32_t>(program_.leaks.size())};
}

grad::Operand Recording::reading(View& view) {
  const uint32_t value = value_of(*view.stream);
  checkpoints_.note_read(program_, value, turn_, [&] { return held_copy_of(*view.stream); });
  entries_[view.stream].is_young = false;
  return {value, kNone, view.box()};
}

grad::Operand Recording::passing_on(View& view) {
  if (covers_stream(view)) return {.box = view.box()};
  const bool is_young = entry_of(*view.stream).is_young;
  const grad::Operand operand = reading(view);
  entries_[view.stream].is_young = is_young;
  return operand;
}

void Recording::end_step(grad::Step step, std::span<View* const> views) {
  const uint32_t first_made = program_.values.size();
  for (size_t i = 0; i < views.size(); i++) {
    if (views[i] == nullptr) continue;
    Entry& entry = entry_of(*views[i]->stream);
    // Domains of one stream make one value between them.
    if (entry.current == kNone || entry.current < first_made)
      entry.current = add_value(*views[i]->stream);
    if (entry.is_young) entry.first = entry.current;
    entry.is_young &= !covers_stream(*views[i]);
    entry.is_lent = false;
    step.operands[i].writes = entry.current;
    program_.values[entry.current].step = program_.steps.size();
  }
  program_.steps.push_back(std::move(step));
}

void Recording::note_call(grad::Code& code, Arguments arguments, const plan::Shape& space,
                          StepKind kind, bool is_exclusive, profile::Site site) {
  const ir::Kernel& kernel = code.kernel();
  grad::Step step = begin_step(kind, &code, space);
  step.is_exclusive = is_exclusive;
  step.site = site.number;
  step.scalars.resize(kernel.scalar_bytes / sizeof(uint64_t));
  step.operands.reserve(code.port_count());
  written_.clear();
  std::optional<uint32_t> variable;
  for (size_t slot = 0; slot < kernel.params.size(); slot++) {
    const ir::Param& param = kernel.params[slot];
    View* view = arguments[slot].view;
    if (param.role == ir::Role::Scalar) {
      std::memcpy(&step.scalars[param.binding / sizeof(uint64_t)], arguments[slot].data,
                  param.layout.size);
      continue;
    }
    const ir::Usage& usage = code.usage(param.binding);
    if (view == nullptr) variable = param.binding;
    step.operands.push_back(view == nullptr ? grad::Operand()
                            : usage.reads   ? reading(*view)
                            : usage.writes  ? passing_on(*view)
                                            : grad::Operand{.box = view->box()});
    written_.push_back(usage.writes ? view : nullptr);
  }
  if (variable) {
    const ir::Param& target = code.param(*variable);
    const uint32_t result = program_.add_value({{}, target.layout.size}, &target.layout);
    program_.values[result].step = program_.steps.size();
    step.operands[*variable].writes = result;
    program_.leaks.push_back(
        {result,
         grad::place_in(kernel) +
             " reduces a value that depends on a source into a plain variable, "
             "which cuts the gradient; reduce it into a freshet::Scalar, or "
             "reduce stop_gradient() of it",
         true});
  }
  end_step(std::move(step), written_);
}

void Recording::note_places(Stream& places) {
  checkpoints_.replace(value_of(places), held_copy_of(places));
}

void Recording::note_transfer(StepKind kind, View& to, View& from) {
  grad::Step step = begin_step(kind, nullptr, {});
  step.operands = {reading(from), passing_on(to)};
  end_step(std::move(step), std::array<View*, 2>{nullptr, &to});
}

void Recording::note_upload(Stream& stream) {
  Entry& entry = entry_of(stream);
  const bool is_first =
      std::exchange(entry.is_young, false) || (entry.is_lent && entry.current == kNone);
  entry.is_lent = false;
  // A stream that mirrors another library's array takes it back like this.
  const uint32_t maker = entry.current != kNone ? program_.values[entry.current].step : kNone;
  const bool ends_loan = maker != kNone && program_.steps[maker].kind == StepKind::Loan &&
                         program_.steps[maker].operands.size() == 1 &&
                         !checkpoints_.kept().contains(entry.current);
  if (!ends_loan) entry.current = add_value(stream);
  program_.values[entry.current].leaks = program_.leaks.size();
  if (is_first) entry.first = entry.current;
}

void Recording::note_leak(Stream& stream, std::string_view how) {
  const uint32_t value = value_of(stream);
  if (program_.leaks.empty() || program_.leaks.back().value != value)
    program_.leaks.push_back({value, std::string(how), false});
}

void Recording::note_loan(Stream& stream) {
  entry_of(stream).is_young = false;
  if (knows(stream)) {
    grad::Step step = begin_step(StepKind::Loan, nullptr, {});
    step.operands = {{value_of(stream), kNone, stream.box()}};
    end_step(std::move(step), std::array<View*, 1>{&stream});
  }
  entry_of(stream).is_lent = true;
}

void Recording::note_stop(Stream& stream) {
  grad::Step step = begin_step(StepKind::Graft, nullptr, {});
  step.operands = {reading(stream), passing_on(stream)};
  end_step(std::move(step), std::array<View*, 2>{nullptr, &stream});
  Entry& entry = entry_of(stream);
  entry.first = entry.current;
}

Recording::Opening Recording::open_rule(std::span<View* const> inputs) {
  Opening opening{{},
                  static_cast<uint32_t>(program_.steps.size()),
                  static_cast<uint32_t>(program_.leaks.size()),
                  0};
  for (View* input : inputs) opening.inputs.push_back(reading(*input));
  opening.values = program_.values.size();
  return opening;
}

void Recording::close_rule(const Opening& opening, std::span<View* const> outputs, grad::Rule rule,
                           profile::Site site) {
  std::vector<grad::Operand> seen;  // by the host, in ways that the rule accounts for
  for (grad::Leak& leak : std::span(program_.leaks).subspan(opening.leaks)) {
    if (leak.value == kNone) continue;
    const bool is_own = leak.value >= opening.values && program_.values[leak.value].step != kNone;
    if (is_own || std::ranges::count(opening.inputs, leak.value, &grad::Operand::reads) > 0)
      seen.push_back({std::exchange(leak.value, kNone)});
  }
  grad::Step step = begin_step(StepKind::Custom, nullptr, {});
  step.site = site.number;
  rule.inputs = opening.inputs.size();
  rule.first_step = opening.steps;
  step.rule = std::make_shared<grad::Rule>(std::move(rule));
  step.operands = opening.inputs;
  for (View* output : outputs) step.operands.push_back(reading(*output));
  const std::vector results(step.operands.end() - std::ssize(outputs), step.operands.end());
  const uint32_t first_part = program_.values.size();
  for (grad::Operand& result : std::span(step.operands).last(outputs.size())) {
    const grad::Version whole = program_.values[result.reads];
    result.writes = program_.add_value(whole.form.with(result.box.shape), whole.layout);
    program_.values.back().step = program_.steps.size();
  }
  program_.steps.push_back(std::move(step));
  const uint32_t first_result = program_.values.size();

  for (uint32_t i = 0; i < outputs.size(); i++) {
    const uint32_t current = value_of(*outputs[i]->stream);
    const uint32_t rest = covers_stream(*outputs[i]) ? kNone
                          : current == results[i].reads
                              ? before_writes(results, current, opening.steps)
                              : current;
    grad::Step copy = begin_step(StepKind::Copy, nullptr, {});
    copy.operands = {{first_part + i, kNone, {.shape = outputs[i]->shape}},
                     {rest, kNone, results[i].box}};
    end_step(std::move(copy), std::array<View*, 2>{nullptr, outputs[i]});
    Entry& entry = entry_of(*outputs[i]->stream);
    if (entry.first == current && current >= opening.values) entry.first = entry.current;
  }
  if (!seen.empty()) block_side_effects(opening, first_result, seen);
}

// What else was written under a rule may have come by way of the host, and has no rule.
void Recording::block_side_effects(const Opening& opening, uint32_t first_result,
                                   std::span<const grad::Operand> seen) {
  for (auto& [stream, entry] : entries_) {
    if (entry.current < opening.values || entry.current >= first_result) continue;
    const grad::Version old = program_.values[entry.current];
    if (old.step == kNone && old.leaks <= opening.leaks) continue;
    grad::Step step = begin_step(StepKind::Loan, nullptr, {});
    step.operands = {{entry.current, program_.add_value(old.form, old.layout), old.form.whole()}};
    step.operands.insert(step.operands.end(), seen.begin(), seen.end());
    entry.current = step.operands[0].writes;
    program_.values.back().step = program_.steps.size();
    program_.steps.push_back(std::move(step));
  }
}

// The earliest value from which steps since `first_step` have made this one, by writing only within
// these of its parts. Outside them, its derivative need not pass through those steps.
uint32_t Recording::before_writes(std::span<const grad::Operand> parts, uint32_t last,
                                  uint32_t first_step) const {
  for (uint32_t value = last;;) {
    const uint32_t maker = program_.values[value].step;
    if (maker == kNone || maker < first_step || program_.steps[maker].kind == StepKind::Loan)
      return value;
    uint32_t earlier = kNone;
    for (const grad::Operand& write : program_.steps[maker].operands) {
      if (write.writes != value) continue;
      const auto covers = [&](const grad::Operand& part) {
        return part.reads == last && part.box.covers(write.box);
      };
      if (write.reads == kNone || std::ranges::none_of(parts, covers)) return value;
      earlier = write.reads;
    }
    value = earlier;
  }
}

}  // namespace freshet::runtime
