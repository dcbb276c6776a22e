#include "runtime/execute/ahead.h"

#include <algorithm>
#include <ranges>
#include <utility>

namespace freshet::runtime {
namespace {

constexpr uint64_t kMaxResultBytes = 64;
// Each wait earns one. So wrong guesses waste a sixteenth of a program's work at most.
constexpr int kCreditToAnswerAWait = 8;
constexpr int kFineForEachWait = 16;
constexpr int kMaxCredit = 256;
constexpr int kRestAfterNoGain = 512;
// A call of more takes a GPU longer than a wait does.
constexpr uint64_t kBriefInstances = 1 << 22;

bool is_kept(const Prospect::Slot& slot) {
  return slot.value != nullptr || slot.is_awaited || slot.is_read_later;
}

}  // namespace

// Its calls must have no effect but their values, and nobody else may be counting on a flush.
bool Ahead::can_run_twice(const Value& awaited) const {
  const auto is_pure = [](const graph::Node& node) {
    return std::ranges::count(node.routine->ports, ir::Role::Scatter, &graph::Port::role) == 0;
  };
  const auto is_left_alone = [&](const Value* value) {
    return !value->is_shared && !value->is_exported && (value == &awaited || !value->is_demanded);
  };
  return awaited.bytes <= kMaxResultBytes && recorded_.nodes.size() > noted_ &&
         recorded_.nodes.size() - noted_ <= Forecast::kMaxPeriod &&
         std::ranges::count(recorded_.uses_of(recorded_.nodes.back()), awaited.number,
                            &graph::Use::writes) > 0 &&
         std::ranges::all_of(std::span(recorded_.nodes).subspan(noted_), is_pure) &&
         std::ranges::all_of(recorded_values_, is_left_alone);
}

// Equal programs number their values alike, so only the inputs need be told apart.
bool Ahead::agrees(const Value& awaited) const {
  const graph::Graph& ran = prospect_.graph;
  const auto begins_with = [](const auto& all, const auto& start, const auto& is_same) {
    return start.size() <= all.size() &&
           std::equal(start.begin(), start.end(), all.begin(), is_same);
  };
  const auto is_same_node = [](const graph::Node& a, const graph::Node& b) {
    return a.routine == b.routine && a.space == b.space;
  };
  const auto is_same_use = [](const graph::Use& a, const graph::Use& b) {
    return a.reads == b.reads && a.writes == b.writes && a.view == b.view;
  };
  const auto is_same_value = [](const Value* value, const Prospect::Slot& slot) {
    return value->is_pending ? slot.value == nullptr
                             : slot.value == value && slot.written == value->written;
  };
  // Another thread may still be fetching one.
  const auto is_in_use = [&](size_t number) {
    return prospect_.slots[number].is_awaited && twins_[number]->snapshots > 1;
  };
  return begins_with(ran.nodes, recorded_.nodes, is_same_node) &&
         begins_with(ran.uses, recorded_.uses, is_same_use) &&
         begins_with(ran.views, recorded_.views, std::equal_to()) &&
         begins_with(ran.scalars, recorded_.scalars, std::equal_to()) &&
         begins_with(prospect_.slots, recorded_values_, is_same_value) &&
         prospect_.slots[awaited.number].is_awaited &&
         std::ranges::none_of(std::views::iota(size_t{0}, recorded_values_.size()), is_in_use);
}

bool Ahead::note_wait(const Value& awaited) {
  if (is_ahead() && noted_ == recorded_.nodes.size()) return agrees(awaited);  // once more
  if (!can_run_twice(awaited) || (is_ahead() && !agrees(awaited))) return false;
  forecast_.note(recorded_, recorded_values_, std::exchange(noted_, recorded_.nodes.size()),
                 awaited.number);
  credit_ = std::min(credit_ + 1, kMaxCredit);
  rest_ = std::max(rest_ - 1, 0);
  return true;
}

bool Ahead::prepare(const Value& awaited) {
  if (credit_ < 2 * kCreditToAnswerAWait ||
      !forecast_.extend(recorded_, recorded_values_, rest_ == 0, prospect_) ||
      credit_ < static_cast<int>(prospect_.waits) * kCreditToAnswerAWait) {
    return false;
  }
  prospect_.slots[awaited.number].is_awaited = true;
  uint64_t bytes = ledger_.stored_bytes;
  for (const Prospect::Slot& slot : prospect_.slots) {
    if (slot.value == nullptr && slot.is_read_later)
      bytes += slot.shape.count() * slot.element_bytes;
  }
  if (bytes > 2 * ledger_.live_bytes + kSmallBytes) return false;

  prospect_.graph.fates.clear();
  for (const Prospect::Slot& slot : prospect_.slots) {
    Value* twin = slot.value != nullptr ? slot.value : store_.make(slot.shape, slot.element_bytes);
    twin->references += slot.value != nullptr ? 1 : 0;
    twin->is_for_host |= slot.is_awaited;
    twins_.push_back(is_kept(slot) ? Store::snapshot(twin) : twin);
    using enum graph::Fate;
    prospect_.graph.fates.push_back(slot.value != nullptr ? Live : is_kept(slot) ? Demanded : Dead);
  }
  return true;
}

bool Ahead::would_gain(const plan::Plan& plan, bool are_waits_slow) const {
  const auto is_brief = [](const graph::Node& node) {
    return node.space.count() <= kBriefInstances;
  };
  return !prospect_.spans_turns || plan.rounds.size() < prospect_.waits ||
         (are_waits_slow && std::ranges::all_of(prospect_.graph.nodes, is_brief));
}

void Ahead::note_run() {
  for (size_t number = 0; number < twins_.size(); number++) {
    prospect_.slots[number].written = twins_[number]->written;
    store_.release(twins_[number]);
    if (!is_kept(prospect_.slots[number])) twins_[number] = nullptr;
  }
}

void Ahead::give_up() {
  note_run();
  release_twins();
  if (prospect_.spans_turns) {
    rest_ = kRestAfterNoGain;
  } else {
    credit_ -= kMaxCredit;
  }
}

// Going backwards, a recipe holds its own inputs in time for them to get recipes too.
void Ahead::hand_over() {
  for (const graph::Node& node : std::views::reverse(recorded_.nodes)) {
    for (const graph::Use& use : recorded_.uses_of(node)) {
      if (!use.makes_value()) continue;
      Value& value = *recorded_values_[use.writes];
      Value* twin = std::exchange(twins_[use.writes], nullptr);
      if (twin != nullptr) {
        store_.free(value);
        store_.move_contents(*twin, value);
        store_.release_snapshot(twin);
        value.is_pending = false;
      } else if (value.is_pending && value.references > 1 && value.recipe == nullptr) {
        store_.remember(value, recorded_, node, recorded_values_);
      }
    }
  }
  ledger_.stats.calls_run_ahead += recorded_.nodes.size();
  release_twins();
  noted_ = 0;
}

void Ahead::note_flush() {
  const bool was_noted = std::exchange(noted_, 0) == recorded_.nodes.size();
  if (!was_noted || recorded_.nodes.empty() || is_ahead()) forecast_.forget();
  if (!is_ahead()) return;
  credit_ -= static_cast<int>(prospect_.waits) * kFineForEachWait;
  release_twins();
}

void Ahead::release_twins() {
  for (Value* twin : twins_) {
    if (twin != nullptr) store_.release_snapshot(twin);
  }
  twins_.clear();
}

}  // namespace freshet::runtime
