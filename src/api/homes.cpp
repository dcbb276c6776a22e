// A home is a value that its stream is an alias of, until a call gives the stream a value of its
// own. Nothing works in place on a value that has an alias, so the planner needs to know no more.
#include <fmt/format.h>

#include <algorithm>
#include <memory>
#include <vector>

#include "api/lending.h"
#include "freshet/embedding.h"
#include "runtime/record/exceptions.h"
#include "runtime/record/taping.h"
#include "runtime/streams/shutdown.h"

namespace freshet::embedding {
namespace {

using runtime::Engine;
using runtime::Lock;
using runtime::Stream;
using runtime::Value;

// A failure here harms no value, so it needs no mark.
template <class Work>
void sharing(Stream& stream, Work&& work) {
  try {
    Lock lock(stream.engine->mutex);
    work(lock);
  } catch (const backend::Error& error) {
    throw Exception(brook::BR_ERROR_NOT_SUPPORTED,
                    fmt::format("cannot share memory: {}", error.what()));
  }
}

void move_in(Stream& stream, Value& home) {
  stream.stays_whole = home.stays_whole = stream.engine->distributor != nullptr;
  Value* alias = stream.engine->store.make(stream.shape, stream.element_bytes);
  stream.engine->store.alias(*alias, home);
  alias->marks.inherit(stream.value->marks);
  stream.replace(alias);
}

// Such as an earlier home leaves behind. Settling it would make a copy.
void drop_needless_alias(Stream& stream) {
  Value& contents = stream.value->contents();
  if (&contents == stream.value || contents.references > 1 || contents.is_shared) return;
  contents.references++;
  contents.shape = stream.shape;
  contents.marks = {};
  contents.marks.inherit(stream.value->marks);
  stream.replace(&contents);
}

// Stores what would otherwise be computed from the home later, when that may have changed.
void store_dependants(const Stream& stream, const Value& home) {
  Engine& engine = *stream.engine;
  const auto depends = [&](const Value* value) {
    return value->recipe != nullptr && !(value == stream.value && value->recipe->is_alias()) &&
           std::ranges::count(value->recipe->bindings, &home, &runtime::Binding::reads) > 0;
  };
  engine.flush();
  // All are found and held first. Demanding one takes the recipes of those that it comes from, and
  // one that nothing else holds would be dropped again.
  const auto release = [&](Value* value) { engine.store.release_snapshot(value); };
  std::vector<std::unique_ptr<Value, decltype(release)>> dependants;
  for (Value* value : engine.store.recipe_values()) {
    if (depends(value)) dependants.emplace_back(runtime::Store::snapshot(value), release);
  }
  for (const auto& value : dependants) engine.queue.demand(*value);
  engine.flush();
  for (const auto& value : dependants) engine.queue.require_computed(*value);
}

void copy_home(Stream& stream, Value& home) {
  Engine& engine = *stream.engine;
  Value& value = stream.value->contents();
  if (engine.queue.demand(value)) engine.flush();
  if (stream.value->marks.is_spoiled()) return;
  engine.with_room([&] { engine.queue.place_on_device(value); });
  engine.device->copy({{home.device, value.device, home.bytes}});
  home.written = home.used = value.used = engine.timeline.now();
  engine.timeline.submit();
  move_in(stream, home);
}

}  // namespace

struct Home::State {
  Engine& engine;
  Value& value;  // a snapshot
};

Home::Home(const brook::stream& handle, void* memory) : state_(nullptr) {
  Stream& stream = *handle.view()->stream;
  sharing(stream, [&](Lock&) {
    Engine& engine = *stream.engine;
    Value& value = *stream.value;
    engine.store.adopt(value, runtime::exchange_of(engine), memory);
    value.is_worth_storing = false;  // or it would count as a value that calls may change
    state_ = new State{engine, *runtime::Store::snapshot(&value)};
    move_in(stream, value);
  });
}

Home::Home(const brook::stream& handle) : state_(nullptr) {
  Stream& stream = *handle.view()->stream;
  sharing(stream, [&](Lock&) {
    runtime::exchange_of(*stream.engine);
    drop_needless_alias(stream);
    Value& value = runtime::settle(stream, true);
    value.is_exported = true;
    state_ = new State{*stream.engine, *runtime::Store::snapshot(&value)};
    move_in(stream, value);
    value.marks = {};
  });
}

Home::~Home() {
  const std::unique_ptr<State> state(state_);
  if (runtime::are_engines_abandoned()) return;
  auto& [engine, value] = *state;
  Lock lock(engine.mutex);
  try {
    if (value.is_shared) {
      if (value.number != graph::kNone) engine.flush();
      engine.wait(lock, value.used);
    } else {
      // The pool must not give it out before the other library is done.
      runtime::exchange_of(engine).follow(nullptr);
      value.written = value.used = engine.timeline.now();
    }
  } catch (const backend::Error&) {
    // Faults are sticky.
  }
  engine.store.release_snapshot(&value);
}

void* Home::memory() const {
  const backend::Address address = state_->value.device;
  // NOLINTNEXTLINE(performance-no-int-to-ptr): a device's address
  return reinterpret_cast<void*>(address.buffer->address + address.offset);
}

void Home::hand_over(const brook::stream& handle, bool updates, CUstream_st* queue) {
  Stream& stream = *handle.view()->stream;
  Engine& engine = state_->engine;
  Value& home = state_->value;
  using runtime::taping::Owner;
  if (runtime::is_taping())
    runtime::taping::note_loan(stream, updates, home.is_exported ? Owner::Freshet : Owner::Other);
  sharing(stream, [&](Lock& lock) {
    if (updates) engine.make_whole(*stream.value);
    if (updates) engine.queue.demand(stream.value->contents());
    store_dependants(stream, home);
    if (updates && &stream.value->contents() != &home) copy_home(stream, home);
    engine.store.free(home, backend::Place::Host);
    if (queue == nullptr || engine.traits.host_memory == backend::HostMemory::Unified) {
      engine.wait(lock, std::max(home.used, home.written));
    } else {
      runtime::exchange_of(engine).precede(queue);
    }
  });
  runtime::throw_if_wanted(handle.view());
}

void Home::reclaim() {
  auto& [engine, home] = *state_;
  const Lock lock(engine.mutex);
  if (engine.traits.host_memory == backend::HostMemory::Unified) return;
  runtime::exchange_of(engine).follow(nullptr);
  home.written = home.used = engine.timeline.now();
}

}  // namespace freshet::embedding
