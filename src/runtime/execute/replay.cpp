#include "runtime/execute/replay.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace freshet::runtime {
namespace {

constexpr size_t kFewestScriptedCalls = 8;
constexpr size_t kMostScriptedCalls = 1 << 17;
constexpr size_t kMostKnownGraphs = 512;
constexpr uint32_t kMostPatience = 1024;

const Value* first_result_of(const graph::Graph& graph, std::span<Value* const> values) {
  const auto uses = graph.uses_of(graph.nodes[0]);
  const auto written = std::ranges::find_if(uses, &graph::Use::makes_value);
  return written != uses.end() ? values[written->writes] : nullptr;
}

// It reads a value, or wholly overwrites one.
bool can_be_cued(const graph::Use& use) {
  return (use.reads != graph::kNone) != (use.writes != graph::kNone);
}

}  // namespace

bool Replay::begin(const Value* first_result) {
  const auto found = entries_.find(first_result);
  if (found == entries_.end() || found->second.script == nullptr) return false;
  entry_ = &found->second;
  script_ = entry_->script.get();
  cursor_ = {script_->routines.data(), script_->cues.data(), script_->tape.scalars.data(), 0};
  tenures_ended_ = store_.tenures_ended();
  return true;
}

void Replay::end(bool has_diverged) {
  if (has_diverged) {
    drop(*entry_);
  } else if (is_complete()) {
    entry_->patience -= entry_->patience > 1 ? 1 : 0;
  }
  script_ = nullptr;
}

void Replay::drop(Entry& entry) {
  if (entry.script != nullptr) calls_ -= entry.script->tape.calls;
  entry = {nullptr, entry.hash, 0, std::min(2 * entry.patience, kMostPatience)};
}

Tape* Replay::before_run(const graph::Graph& graph, std::span<Value* const> values) {
  if (graph.nodes.size() < kFewestScriptedCalls) return nullptr;
  const Value* first = first_result_of(graph, values);
  if (first == nullptr || !first->is_small() || !first->is_stored()) return nullptr;
  if (entries_.size() >= kMostKnownGraphs && !entries_.contains(first)) {
    std::erase_if(entries_, [](const auto& each) { return each.second.script == nullptr; });
    if (entries_.size() >= kMostKnownGraphs / 2) forget();
  }
  Entry& entry = entries_[first];
  if (entry.script != nullptr) return nullptr;  // it was cut short
  uint64_t hash = 0;
  for (const Value* value : values) hash = std::rotl(hash, 7) + std::bit_cast<uintptr_t>(value);
  entry.sightings = std::exchange(entry.hash, hash) == hash ? entry.sightings + 1 : 0;
  if (entry.sightings < entry.patience) return nullptr;

  drop_stale_scripts();
  if (calls_ + graph.nodes.size() > kMostScriptedCalls ||
      !std::ranges::all_of(graph.uses, can_be_cued)) {
    drop(entry);
    return nullptr;
  }
  for (Value* value : values) store_.grant_tenure(*value);
  tenures_ended_ = store_.tenures_ended();
  entry_ = &entry;
  draft_ = std::make_unique<Script>();
  draft_->tape.scalars = graph.scalars;
  return &draft_->tape;
}

void Replay::after_run(const graph::Graph& graph, std::span<Value* const> values,
                       uint64_t bytes_stored, bool was_full, bool was_planned) {
  std::unique_ptr<Script> script = std::move(draft_);
  if (!is_intact() || script->tape.calls != graph.nodes.size()) return drop(*entry_);
  for (const graph::Node& node : graph.nodes) script->routines.push_back(node.routine);
  script->routines.push_back(nullptr);
  script->cues.reserve(graph.uses.size() + Script::kSpareCues);
  uint32_t numbered = 0;
  for (const graph::Use& use : graph.uses) {
    const uint32_t number = std::min(use.reads, use.writes);
    Value* value = values[number];
    script->cues.push_back({.value = value,
                            .tenure = value->tenure,
                            .is_first = number == numbered,
                            .writes = use.makes_value(),
                            .is_on_host = value->device.buffer == nullptr});
    numbered = std::max(numbered, number + 1);
  }
  script->cues.resize(graph.uses.size() + Script::kSpareCues);
  script->graph = {graph.nodes, graph.uses, graph.views, {}, {}};
  script->bytes_stored = bytes_stored;
  script->was_full = was_full;
  script->was_planned = was_planned;
  calls_ += script->tape.calls;
  entry_->script = std::move(script);
}

// Those of streams that have gone would never be asked for again.
void Replay::drop_stale_scripts() {
  if (std::exchange(swept_at_, store_.tenures_ended()) == store_.tenures_ended()) return;
  for (auto& [first_result, entry] : entries_) {
    if (entry.script == nullptr) continue;
    const Cue& cue = *std::ranges::find(entry.script->cues, first_result, &Cue::value);
    if (cue.tenure != first_result->tenure) drop(entry);
  }
}

void Replay::forget() {
  entries_.clear();
  calls_ = 0;
}

}  // namespace freshet::runtime
