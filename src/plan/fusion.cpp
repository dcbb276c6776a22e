#include "plan/fusion.h"

#include <algorithm>

#include "ir/simplify.h"

namespace freshet::plan {
namespace {

using ir::Tap;

constexpr size_t kMaxRememberedRoutines = 4096;
constexpr uint32_t kMaxMergedSize = 6000;  // instructions, which is what compiling costs
constexpr uint32_t kMaxHeldBytes = 192;    // an instance's inputs and outputs, all in registers
constexpr size_t kMaxTaps = 4096;

}  // namespace

void Fusion::trim() {
  if (routines_.size() < kMaxRememberedRoutines) return;
  std::erase_if(routines_, [](const auto& entry) { return !entry.second.has_code(); });
}

uint32_t Fusion::merge(Window& window, const Dependences& dependences,
                       std::span<const uint32_t> calls, std::span<const Routine* const> stages) {
  stages_ = stages;
  is_sweep_ = std::ranges::any_of(stages, &Routine::is_sweep);
  size_t tap_count = 0;
  for (const Routine* stage : stages) tap_count += stage->ports.size();
  if (tap_count > kMaxTaps) return kNone;
  find_locals(window, calls);
  choose_stored(window, dependences, calls);
  const auto is_dropped = [](const Local& each) {
    return each.writer != Tap::kOpen && !each.is_stored;
  };
  if (calls.size() == 1 && std::ranges::none_of(locals_, is_dropped)) return calls[0];
  find_recipe_inputs(window, calls);
  wire(window, calls);
  if (!fits()) return kNone;

  const Call merged{&routine(), window.calls[calls[0]].space,
                    static_cast<uint32_t>(window.accesses.size()),
                    static_cast<uint32_t>(window.scalars.size())};
  window.accesses.insert(window.accesses.end(), accesses_.begin(), accesses_.end());
  window.scalars.resize(merged.first_scalar + merged.routine->scalar_bytes);
  auto next_scalar = window.scalars.begin() + merged.first_scalar;
  for (uint32_t number : calls) {
    const Call& call = window.calls[number];
    next_scalar = std::copy_n(window.scalars.begin() + call.first_scalar,
                              call.routine->scalar_bytes, next_scalar);
  }
  window.calls.push_back(merged);
  return window.calls.size() - 1;
}

Fusion::Local& Fusion::local(uint32_t value) {
  uint32_t& number = local_of_[value];
  if (number >= locals_.size() || locals_[number].value != value) {
    number = locals_.size();
    locals_.push_back({value});
  }
  return locals_[number];
}

void Fusion::find_locals(const Window& window, std::span<const uint32_t> calls) {
  locals_.clear();
  local_of_.resize(window.fates.size());
  int16_t tap = 0;
  for (uint32_t call : calls) {
    for (const Access& access : window.accesses_of(window.calls[call])) {
      if (access.reads != kNone) local(access.reads).readers++;
      if (access.makes_value()) local(access.writes).writer = tap;
      tap++;
    }
  }
}

void Fusion::choose_stored(const Window& window, const Dependences& dependences,
                           std::span<const uint32_t> calls) {
  // A recipe would force a copy of any storage that a later launch wants to change.
  const auto stays_readable = [&](const Access& access) {
    if (access.reads == kNone) return true;
    const Local& input = local(access.reads);
    if (input.writer != Tap::kOpen && !input.is_stored) return input.is_recomputable;
    const ValueFacts& facts = dependences.value(access.reads);
    return !facts.is_mutated && window.fates[access.reads] != Fate::Shared &&
           (facts.updater == kNone || std::ranges::binary_search(calls, facts.updater));
  };
  for (uint32_t number : calls) {
    const Call& call = window.calls[number];
    const std::span<const Access> accesses = window.accesses_of(call);
    const bool is_recomputable = std::ranges::all_of(accesses, stays_readable);
    for (const Access& access : accesses) {
      if (!access.makes_value()) continue;
      Local& output = local(access.writes);
      const Fate fate = window.fates[access.writes];
      output.is_recomputable = is_recomputable;
      output.is_stored = fate == Fate::Demanded || call.routine->reduces ||
                         output.readers < dependences.value(access.writes).readers ||
                         (fate == Fate::Live && (output.readers == 0 || !is_recomputable));
    }
  }
}

void Fusion::find_recipe_inputs(const Window& window, std::span<const uint32_t> calls) {
  const auto becomes_recipe = [&](const Access& access) {
    if (!access.makes_value()) return false;
    const Local& output = local(access.writes);
    return !output.is_stored && (output.feeds_recipe || window.fates[access.writes] != Fate::Dead);
  };
  for (size_t i = calls.size(); i-- > 0;) {
    const std::span<const Access> accesses = window.accesses_of(window.calls[calls[i]]);
    if (std::ranges::none_of(accesses, becomes_recipe)) continue;
    for (const Access& access : accesses) {
      if (access.reads != kNone) local(access.reads).feeds_recipe = true;
    }
  }
}

void Fusion::wire(const Window& window, std::span<const uint32_t> calls) {
  taps_.clear();
  ports_.clear();
  accesses_.clear();
  for (size_t i = 0; i < calls.size(); i++) {
    const Port* port = stages_[i]->ports.data();
    for (const Access& access : window.accesses_of(window.calls[calls[i]])) {
      Tap tap;
      if (access.reads != kNone) tap.from = local(access.reads).writer;
      const bool is_used = access.reads != kNone || !port->is_positional();
      if (is_used && tap.from == Tap::kOpen) tap.operand = operand_for(window, *port, access);
      if (port->role == ir::Role::Output) tap.store = store_for(*port, access, tap);
      taps_.push_back(tap);
      port++;
    }
  }
}

// Stages that only read share an operand.
int16_t Fusion::operand_for(const Window& window, const Port& port, const Access& access) {
  Port wanted = port;
  Access use = access;
  if (access.is_update()) {
    wanted.role = ir::Role::Input;
    wanted.usage = {.reads = true};
    use.writes = kNone;
  }
  for (size_t i = 0; i < ports_.size() && use.reads != kNone && use.writes == kNone; i++) {
    const Access& other = accesses_[i];
    const bool is_same_box =
        use.box == other.box || (use.box != kNone && other.box != kNone &&
                                 window.boxes[use.box] == window.boxes[other.box]);
    const bool is_same_kind = wanted.is_positional()
                                  ? ports_[i].is_positional()
                                  : ports_[i].role == wanted.role && ports_[i].rank == wanted.rank;
    if (other.reads == use.reads && is_same_box && is_same_kind &&
        ports_[i].layout == wanted.layout) {
      return static_cast<int16_t>(i);
    }
  }
  ports_.push_back(wanted);
  accesses_.push_back(use);
  return static_cast<int16_t>(ports_.size() - 1);
}

int16_t Fusion::store_for(const Port& port, const Access& access, Tap tap) {
  if (access.is_in_place()) return tap.operand;
  if (access.writes == kNone || !local(access.writes).is_stored) return Tap::kOpen;

  // A run of updates stays one update, so that elements it leaves alone need not be touched.
  while (tap.from != Tap::kOpen) tap = taps_[tap.from];
  if (tap.operand != Tap::kOpen && !is_sweep_) {
    Access& base = accesses_[tap.operand];
    if (base.writes == kNone && !local(base.reads).feeds_recipe) {
      base.writes = access.writes;
      ports_[tap.operand].role = ir::Role::Output;
      ports_[tap.operand].usage.writes = true;
      return tap.operand;
    }
  }
  ports_.push_back(port);
  ports_.back().usage = {.writes = true, .overwrites = true};
  accesses_.push_back({.writes = access.writes});
  return static_cast<int16_t>(ports_.size() - 1);
}

bool Fusion::fits() const {
  uint32_t size = 0;
  uint32_t scalar_bytes = 0;
  for (const Routine* stage : stages_) {
    size += stage->size;
    scalar_bytes += stage->scalar_bytes;
  }
  uint32_t held_bytes = 0;
  for (const Port& port : ports_) held_bytes += port.is_positional() ? port.element_bytes : 0;
  return size <= kMaxMergedSize && held_bytes <= kMaxHeldBytes &&
         scalar_bytes <= limits_.max_scalar_bytes && ports_.size() <= limits_.max_operands;
}

const Routine& Fusion::routine() {
  key_.assign(1, stages_.size());
  for (const Routine* stage : stages_) key_.push_back(stage->id);
  for (Tap tap : taps_) {
    const auto bits = [](int16_t link) { return uint64_t{static_cast<uint16_t>(link)}; };
    key_.push_back(bits(tap.from) << 32 | bits(tap.operand) << 16 | bits(tap.store));
  }
  if (const auto found = routines_.find(key_); found != routines_.end()) return found->second;

  auto make = [stages = std::vector(stages_.begin(), stages_.end()), taps = taps_] {
    std::vector<const ir::Kernel*> kernels;
    for (const Routine* stage : stages) kernels.push_back(stage->code().get());
    return ir::simplify(ir::splice(kernels, taps));
  };
  return routines_.emplace(key_, Routine::merged(stages_, ports_, std::move(make))).first->second;
}

}  // namespace freshet::plan
