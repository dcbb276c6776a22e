#include "runtime/execute/room.h"

#include <algorithm>
#include <optional>

#include "runtime/execute/queue.h"

namespace freshet::runtime {
namespace {

using backend::Place;

bool is_held_by_recipes(const Value& value, uint32_t recipes) {
  return value.references == recipes + (value.number != graph::kNone ? 1 : 0);
}

// Its share of the memory that only recipes keep. Nothing if the graph at hand uses any of that.
std::optional<uint64_t> pinned_by(const Value& value) {
  if (value.number != graph::kNone) return std::nullopt;
  if (value.recipe == nullptr) return value.is_stored() ? value.bytes : 0;
  uint64_t bytes = 0;
  for (const Binding& use : value.recipe->bindings) {
    if (use.reads == nullptr) continue;
    const std::optional<uint64_t> pinned = pinned_by(*use.reads);
    if (!pinned) return std::nullopt;
    if (use.reads->references == use.reads->snapshots) bytes += *pinned / use.reads->snapshots;
  }
  return bytes;
}

}  // namespace

Room::Room(backend::Device& device, Timeline& timeline, Store& store, Ledger& ledger)
    : device_(device), timeline_(timeline), store_(store), ledger_(ledger) {}

Room::~Room() = default;

bool Room::make() {
  const uint64_t stored_bytes = ledger_.stored_bytes;
  try {
    const bool is_unified = device_.traits().host_memory == backend::HostMemory::Unified;
    is_unified ? store_recipes() : move_inputs_to_host();
    return store_.release_unused() || ledger_.stored_bytes < stored_bytes;
  } catch (const backend::Error&) {
    return false;  // the device has faulted
  }
}

// This needs no device memory, as storing the recipes would, and they may never be wanted.
void Room::move_inputs_to_host() {
  try {
    for (const auto& [value, recipes] : store_.recipe_inputs()) {
      const bool can_move = !value->is_small() && value->device.buffer != nullptr;
      if (can_move && is_held_by_recipes(*value, recipes)) move_to_host(*value);
    }
  } catch (const backend::OutOfMemory&) {
    // The rest stay where they are.
  }
}

void Room::move_to_host(Value& value) {
  value.used = timeline_.now();
  if (!value.is_on_host) {
    store_.allocate(value, Place::Host);
    try {
      device_.copy({{value.host, value.device, value.bytes}});
    } catch (const backend::Error&) {
      store_.free(value, Place::Host);
      throw;
    }
    ledger_.stats.transfers++;
  }
  store_.free(value, Place::Device);
}

// Those that hold more than they would take. Each can usually take over an input's memory, and one
// that does not fit stays a recipe.
void Room::store_recipes() {
  static thread_local bool is_storing = false;            // the side queue may run out, too
  if (is_storing || ledger_.profiler != nullptr) return;  // a profiler follows one graph at a time
  if (!side_queue_) {
    side_queue_ = std::make_unique<Queue>(device_, PlanMode::Off, timeline_, store_, ledger_);
  }
  is_storing = true;
  for (Value* value : store_.recipe_values()) {
    const bool is_named = value->recipe != nullptr && value->references > value->snapshots;
    if (is_named && pinned_by(*value) > value->bytes) side_queue_->try_to_store(*value);
  }
  is_storing = false;
}

bool Room::give_up_recipes_of(Value& value, const char* reason) {
  if (value.snapshots == 0 || !is_held_by_recipes(value, store_.recipe_inputs()[&value])) {
    return false;
  }
  std::vector<Value*> lost = {&value};
  for (size_t i = 0; i < lost.size(); i++) {
    for (Value* other : store_.recipe_values()) {
      const bool needs_it =
          std::ranges::count(other->recipe->bindings, lost[i], &Binding::reads) > 0;
      if (needs_it && std::ranges::count(lost, other) == 0) lost.push_back(other);
    }
  }
  for (Value* each : std::span(lost).subspan(1)) {
    if (each->recipe == nullptr) continue;  // it went with the last recipe to hold it
    each->marks.add(kernel_failure(each->recipe->routine->name, reason));
    store_.forget_recipe(*each);
  }
  return true;
}

}  // namespace freshet::runtime
