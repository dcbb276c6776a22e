#include "plan/fusion.h"

#include <algorithm>

#include "ir/passes/ends.h"
#include "ir/passes/stencil.h"
#include "ir/simplify.h"
#include "plan/in_place.h"
#include "plan/total_sweeps.h"

namespace freshet::plan {
namespace {

using ir::Tap;

constexpr size_t kMaxRememberedRoutines = 4096;
constexpr uint32_t kMaxMergedSize = 6000;  // instructions, which is what compiling costs
constexpr uint32_t kMaxHeldBytes = 192;    // an instance's inputs and outputs, all in registers
constexpr uint32_t kMaxSweptBytes = 512;   // a sweep's estimate counts its registers
constexpr size_t kMaxTaps = 4096;

}  // namespace

bool Fusion::trim() {
  if (routines_.size() < kMaxRememberedRoutines) return false;
  return std::erase_if(routines_, [](const auto& entry) { return !entry.second.has_code(); }) > 0;
}

std::optional<Call> Fusion::merge(Draft& draft, const Dependences& dependences,
                                  std::span<const uint32_t> calls, const Run& run) {
  stages_.clear();
  size_t tap_count = 0;
  for (const Form& form : run.forms) tap_count += stages_.emplace_back(form.routine)->ports.size();
  if (tap_count > kMaxTaps) return std::nullopt;
  is_sweep_ = std::ranges::any_of(stages_, &Routine::is_sweep);
  find_locals(draft, calls);
  choose_stored(draft, dependences, calls);
  const auto is_dropped = [](const Local& each) {
    return each.writer != Tap::kOpen && !each.is_stored;
  };
  const bool is_as_it_stands = calls.size() == 1 && stages_[0] == draft.calls[calls[0]].routine &&
                               bytes_copied_for(draft.graph(), draft.calls[calls[0]]) == 0;
  if (is_as_it_stands && std::ranges::none_of(locals_, is_dropped)) return std::nullopt;
  find_recipe_inputs(draft, calls);
  wire(draft, calls, run.space());
  wire_scalars(draft, calls);
  if (!fits(run.needs_ends)) return std::nullopt;
  for (const graph::ScalarPort& scalar : scalars_)
    draft.add_scalars(scalar.first_word, scalar.words);
  return draft.add_node(routine(), run.space(), uses_);
}

Fusion::Local& Fusion::local(uint32_t value) {
  uint32_t& number = local_of_[value];
  if (number >= locals_.size() || locals_[number].value != value) {
    number = locals_.size();
    locals_.push_back({value});
  }
  return locals_[number];
}

void Fusion::find_locals(const Draft& draft, std::span<const uint32_t> calls) {
  locals_.clear();
  local_of_.resize(draft.value_count());
  int16_t tap = 0;
  for (uint32_t call : calls) {
    const Port* port = draft.calls[call].routine->ports.data();
    for (const Use& use : draft.uses_of(draft.calls[call])) {
      if (use.reads != kNone) local(use.reads).readers++;
      if (port++->role == ir::Role::Gather && use.reads != kNone)
        local(use.reads).is_gathered = true;
      if (use.makes_value()) local(use.writes).writer = tap;
      tap++;
    }
  }
}

void Fusion::choose_stored(const Draft& draft, const Dependences& dependences,
                           std::span<const uint32_t> calls) {
  // A recipe would force a copy of any storage that a later launch wants to change.
  const auto stays_readable = [&](const Use& use) {
    if (use.reads == kNone) return true;
    const Local& input = local(use.reads);
    if (input.writer != Tap::kOpen && !input.is_stored) return input.is_recomputable;
    const ValueFacts& facts = dependences.value(use.reads);
    return !facts.is_mutated && draft.fate(use.reads) != Fate::Shared &&
           (facts.updater == kNone || std::ranges::binary_search(calls, facts.updater));
  };
  for (uint32_t number : calls) {
    const Call& call = draft.calls[number];
    const std::span<const Use> uses = draft.uses_of(call);
    const bool is_recomputable = std::ranges::all_of(uses, stays_readable);
    for (const Use& use : uses) {
      if (!use.makes_value()) continue;
      Local& output = local(use.writes);
      const Fate fate = draft.fate(use.writes);
      output.is_recomputable = is_recomputable;
      output.has_old_border = call.lift == Call::Lift::Dense ||
                              (call.lift == Call::Lift::Sparse && local(use.reads).has_old_border);
      // A field that a sweep steps in place is the loop's state, and no temporary.
      const bool is_state =
          output.has_old_border || (is_sweep_ && use.is_update() && call.lift == Call::Lift::None);
      const bool can_wait = output.readers > 0 && is_recomputable && !is_state;
      output.is_stored = fate == Fate::Demanded || call.routine->reduces ||
                         output.readers < dependences.value(use.writes).readers ||
                         (fate == Fate::Live && !can_wait);
    }
  }
}

void Fusion::find_recipe_inputs(const Draft& draft, std::span<const uint32_t> calls) {
  const auto becomes_recipe = [&](const Use& use) {
    if (!use.makes_value()) return false;
    const Local& output = local(use.writes);
    return !output.is_stored && (output.feeds_recipe || draft.fate(use.writes) != Fate::Dead);
  };
  for (size_t i = calls.size(); i-- > 0;) {
    const std::span<const Use> uses = draft.uses_of(draft.calls[calls[i]]);
    if (std::ranges::none_of(uses, becomes_recipe)) continue;
    for (const Use& use : uses) {
      if (use.reads != kNone) local(use.reads).feeds_recipe = true;
    }
  }
}

void Fusion::wire(Draft& draft, std::span<const uint32_t> calls, const Shape& space) {
  taps_.clear();
  ports_.clear();
  uses_.clear();
  for (size_t i = 0; i < calls.size(); i++) {
    const Port* port = stages_[i]->ports.data();
    const Call& call = draft.calls[calls[i]];
    for (Use use : draft.uses_of(call)) {
      // What is gathered from a line is still a line when the space is rows.
      if (!port->is_positional() && use.view == kNone) {
        use.view = draft.add_view(graph::View::of_all(call.space), space);
      }
      Tap tap;
      if (use.reads != kNone) tap.from = local(use.reads).writer;
      const bool is_used = use.reads != kNone || !port->is_positional();
      if (is_used && tap.from == Tap::kOpen) tap.operand = operand_for(draft, *port, use);
      if (port->role == ir::Role::Output) tap.store = store_for(*port, use, tap);
      taps_.push_back(tap);
      port++;
    }
  }
}

// Stages that only read share an operand.
int16_t Fusion::operand_for(const Draft& draft, const Port& port, Use use) {
  Port wanted = port;
  if (use.is_update()) {
    wanted.role = ir::Role::Input;
    wanted.usage = {.reads = true};
    use.writes = kNone;
  }
  for (size_t i = 0; i < ports_.size() && use.reads != kNone && use.writes == kNone; i++) {
    const Use& other = uses_[i];
    const bool is_same_box = use.view == other.view ||
                             (use.view != kNone && other.view != kNone &&
                              draft.graph().views[use.view] == draft.graph().views[other.view]);
    const bool is_same_kind = wanted.is_positional()
                                  ? ports_[i].is_positional()
                                  : ports_[i].role == wanted.role && ports_[i].rank == wanted.rank;
    if (other.reads == use.reads && is_same_box && is_same_kind &&
        ports_[i].layout == wanted.layout) {
      return static_cast<int16_t>(i);
    }
  }
  ports_.push_back(wanted);
  uses_.push_back(use);
  return static_cast<int16_t>(ports_.size() - 1);
}

int16_t Fusion::store_for(const Port& port, const Use& use, Tap tap) {
  if (use.is_in_place()) return tap.operand;
  if (use.writes == kNone || !local(use.writes).is_stored) return Tap::kOpen;

  // A run of updates stays one update, so that elements it leaves alone need not be touched. But
  // what is gathered would have to be copied first.
  while (tap.from != Tap::kOpen) tap = taps_[tap.from];
  if (tap.operand != Tap::kOpen && !is_sweep_) {
    Use& base = uses_[tap.operand];
    if (base.writes == kNone && !local(base.reads).feeds_recipe && !local(base.reads).is_gathered) {
      base.writes = use.writes;
      ports_[tap.operand].role = ir::Role::Output;
      ports_[tap.operand].usage.writes = true;
      return tap.operand;
    }
  }
  ports_.push_back(port);
  ports_.back().usage = {.writes = true, .overwrites = true};
  uses_.push_back({.writes = use.writes});
  return static_cast<int16_t>(ports_.size() - 1);
}

// Stages share the boxes and sizes that they agree on, and so the tests of their positions too.
void Fusion::wire_scalars(const Draft& draft, std::span<const uint32_t> calls) {
  scalar_taps_.clear();
  scalars_.clear();
  scalar_words_ = 0;
  std::vector<const ir::Layout*> layouts;  // of those of `scalars_` that are settled
  const auto words_of = [&](const graph::ScalarPort& scalar) {
    return std::span(draft.graph().scalars).subspan(scalar.first_word, scalar.words);
  };
  for (size_t i = 0; i < calls.size(); i++) {
    for (graph::ScalarPort scalar : stages_[i]->scalars) {
      scalar.first_word += draft.calls[calls[i]].first_word;
      const auto layout = [&] { return &stages_[i]->code()->params[scalar.slot].layout; };
      auto twin = draft.is_settled(scalar.first_word) ? scalars_.begin() : scalars_.end();
      while (twin != scalars_.end() && !(draft.is_settled(twin->first_word) &&
                                         std::ranges::equal(words_of(*twin), words_of(scalar)) &&
                                         *layouts[twin - scalars_.begin()] == *layout())) {
        ++twin;
      }
      scalar_taps_.push_back(scalar.is_used ? static_cast<int16_t>(twin - scalars_.begin())
                                            : Tap::kOpen);
      if (!scalar.is_used || twin != scalars_.end()) continue;
      scalars_.push_back(scalar);
      layouts.push_back(draft.is_settled(scalar.first_word) ? layout() : nullptr);
      scalar_words_ += scalar.words;
    }
  }
}

bool Fusion::fits(bool needs_ends) const {
  uint32_t size = 0;
  for (const Routine* stage : stages_) size += stage->size;
  uint32_t held_bytes = 0;
  size_t operands = ports_.size();
  for (const Port& port : ports_) {
    held_bytes += port.is_positional() ? port.element_bytes : 0;
    operands += needs_ends && port.usage.writes ? 1 : 0;
  }
  return size <= kMaxMergedSize && held_bytes <= (is_sweep_ ? kMaxSweptBytes : kMaxHeldBytes) &&
         scalar_words_ + (needs_ends ? 1 : 0) <= max_scalar_words_ && operands <= max_operands_;
}

const Routine& Fusion::routine() {
  key_.assign(1, stages_.size());
  for (const Routine* stage : stages_) key_.push_back(stage->id);
  key_.insert(key_.end(), scalar_taps_.begin(), scalar_taps_.end());
  for (Tap tap : taps_) {
    const auto bits = [](int16_t link) { return uint64_t{static_cast<uint16_t>(link)}; };
    key_.push_back(bits(tap.from) << 32 | bits(tap.operand) << 16 | bits(tap.store));
  }
  if (const auto found = routines_.find(key_); found != routines_.end()) return found->second;

  auto make = [stages = stages_, taps = taps_, scalar_taps = scalar_taps_] {
    std::vector<const ir::Kernel*> kernels;
    for (const Routine* stage : stages) kernels.push_back(stage->code().get());
    ir::Kernel joined = ir::splice(kernels, taps, scalar_taps);
    ir::settle_idle_borders(joined);
    return ir::simplify(joined);
  };
  Routine merged = Routine::merged(stages_, ports_, scalar_words_, std::move(make));
  if (merged.is_sweep && merged.reduces) mark_inputs_in_place(merged);
  return routines_.emplace(key_, std::move(merged)).first->second;
}

const Routine& Fusion::keeping_ends(const Routine& sweep, uint32_t rank) {
  key_ = {0, sweep.id, rank};
  if (const auto found = routines_.find(key_); found != routines_.end()) return found->second;
  std::vector<Port> ports = sweep.ports;
  for (const Port& port : sweep.ports) {
    if (port.usage.writes)
      ports.push_back({ir::Role::Gather, {.reads = true}, port.element_bytes, port.layout, 2});
  }
  const auto make = [&sweep, rank] {
    return ir::simplify(ir::with_ends_kept(*sweep.code(), rank));
  };
  const Routine* const stage = &sweep;
  return routines_.emplace(key_, Routine::merged({&stage, 1}, ports, sweep.scalar_words + 1, make))
      .first->second;
}

}  // namespace freshet::plan
