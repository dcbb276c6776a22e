// Values: the contents that streams name, wherever they are and whether or not they exist yet.
#pragma once

#include <memory>
#include <span>
#include <unordered_map>
#include <utility>
#include <vector>

#include "graph/graph.h"
#include "runtime/memory/marks.h"
#include "runtime/memory/nodes.h"
#include "runtime/memory/pool.h"

namespace freshet::runtime {

struct Recipe;
struct Spread;

// In one of four states: stored, in either place or both; to be made by a call in the graph,
// perhaps in memory that it already has; a recipe; or none of these, and so all zeros.
struct alignas(kCacheLine) Value {
  // A plain call on stored values touches this first cache line alone.
  uint32_t references = 1;         // its stream's, the graph's and the snapshots
  uint32_t number = graph::kNone;  // in the graph
  // Unless 0, it has stayed in the same memory and stream since it was given this number.
  uint32_t tenure = 0;
  bool is_pending : 1 = false;        // a call in the graph writes it
  bool is_demanded : 1 = false;       // the next flush must store it
  bool is_for_host : 1 = false;       // it will probably be downloaded
  bool is_on_host : 1 = false;        // `host` is not null
  bool was_read : 1 = false;          // by a kernel
  bool was_wanted : 1 = false;        // after the flush that made it; matters only with the next
  bool is_worth_storing : 1 = false;  // its stream's last recipe had to be computed after all
  bool stays_whole : 1 = false;       // on ranks, as its stream does
  uint64_t bytes = 0;
  Address device;
  Epoch written = 0;
  Epoch used = 0;
  Marks marks;

  Address host;  // on a device with its own memory: for small values, and those that made room
  Recipe* recipe = nullptr;
  uint32_t snapshots = 0;  // holders for whom it must not change: recipes and downloads
  uint32_t element_bytes = 0;
  plan::Shape shape;
  bool is_shared = false;    // its memory is another library's; then it is also worth storing
  bool is_exported = false;  // its memory is ours, but another library may write it at any time
  uint64_t doubt = 0;        // see execute/scatter_watch.h
  uint64_t origin = 0;       // see execute/forecast.h
  Epoch posted = 0;          // see mailbox.h
  // On ranks. It owns its spread.
  Spread* spread = nullptr;
  uint32_t window_number = graph::kNone;

  bool is_stored() const { return device.buffer != nullptr || is_on_host; }
  bool is_small() const { return bytes <= kSmallBytes; }
  // Itself, or what it is an alias of. The marks are its own.
  Value& contents();
  // Becomes its own successor, and keeps its memory.
  Value* renew() {
    is_for_host = was_wanted = was_read = false;
    return this;
  }
};

// For a pass through values in order, which has come to this one.
inline void prefetch_ahead(std::span<Value* const> values, size_t number) {
  constexpr size_t kDistance = 24;  // enough to hide a miss
  if (number + kDistance < values.size()) __builtin_prefetch(values[number + kDistance], 1);
}

// One operand of a call, as graph::Use describes it.
struct Binding {
  Value* reads = nullptr;
  Value* writes = nullptr;
  const graph::View* view = nullptr;
};

// The call that would compute a value that was never stored. If that is a copy of all of another,
// the value is an alias of that one.
struct Recipe {
  Value* value;
  const graph::Routine* routine;
  plan::Shape space;
  std::vector<Binding> bindings;  // of all the call's outputs, only `value` is named here
  std::vector<graph::View> views;
  std::vector<uint64_t> scalars;
  size_t index;

  bool is_alias() const {
    return routine->is_copy() && bindings[0].view == nullptr && bindings[1].view == nullptr;
  }
};

// A large value that has been moved to the host to make room comes back only through its recipes.
inline Value& Value::contents() {
  if (recipe == nullptr || !recipe->is_alias()) return *this;
  Value& source = *recipe->bindings[0].reads;
  return source.is_on_host && !source.is_small() ? *this : source;
}

// Owns one device's values and recipes, and their memory.
class Store {
 public:
  Store(backend::Device& device, Timeline& timeline, Ledger& ledger);

  // All zeros, with one reference. Its node is recycled but never freed.
  Value* make(const plan::Shape& shape, uint32_t element_bytes);
  void release(Value* value) {
    if (--value->references == 0) return destroy(value);
    if (value->number != graph::kNone && value->references == 1) has_orphans_ = true;
  }
  // Whether, since the last time of asking, the graph has been left as the only holder of a value.
  bool take_orphans() { return std::exchange(has_orphans_, false); }
  static Value* snapshot(Value* value) {
    value->references++;
    value->snapshots++;
    return value;
  }
  void release_snapshot(Value* value) {
    value->snapshots--;
    release(value);
  }

  // A number comes again only after 2^32 others, long after whoever held it has been swept away.
  void grant_tenure(Value& value) {
    while (value.tenure == 0) value.tenure = ++tenures_granted_;
  }
  void end_tenure(Value& value) {
    if (value.tenure != 0) tenures_ended_++;
    value.tenure = 0;
  }
  uint64_t tenures_ended() const { return tenures_ended_; }

  // These give memory, with undefined contents, for the device's queue to fill.
  void allocate(Value& value, backend::Place place);
  // Hands the device memory of one value to another of the same size.
  void transfer(Value& from, Value& to);
  // The same for all that a value holds, wherever that is.
  void move_contents(Value& from, Value& to);
  // For the host to fill, once the value's `used` epoch is over.
  void allocate_for_upload(Value& value, backend::Place place);
  // Host memory that the device is done with, if there is any at hand.
  bool allocate_idle(Value& value);
  // Gives it another library's memory, for good. Throws Error.
  void adopt(Value& value, backend::Exchange& exchange, void* memory);
  bool has_adopted_any_of(const void* memory, uint64_t bytes) const;
  void free(Value& value, backend::Place place);
  void free(Value& value);
  // Gives the device back all that the pools can spare. False if that was nothing.
  bool release_unused();

  // Makes a recipe of a node, whose values are given by number.
  void remember(Value& value, const graph::Graph& graph, const graph::Node& node,
                std::span<Value* const> values);
  // Gives a new value the contents of another, without copying them.
  void alias(Value& value, Value& source);
  // After calls have failed, whose values had aliases before they had marks.
  void pass_marks_to_aliases();
  void forget_recipe(Value& value);
  void drop_spread(Value& value);
  std::vector<Value*> recipe_values() const;
  // How many references the recipes hold to each of their inputs.
  std::unordered_map<Value*, uint32_t> recipe_inputs() const;

 private:
  void destroy(Value* value);
  Recipe& new_recipe(Value& value, const graph::Routine& routine, const plan::Shape& space);
  void set_address(Value& value, backend::Place place, Address address);
  Pool& pool(backend::Place place) {
    return place == backend::Place::Device ? device_pool_ : host_pool_;
  }

  Ledger& ledger_;
  Pool device_pool_;
  Pool host_pool_;
  std::unordered_map<const Value*, std::unique_ptr<backend::Buffer>> adopted_;
  Nodes<Value> values_;
  std::vector<std::unique_ptr<Recipe>> recipes_;  // those in use, then spare ones
  size_t recipe_count_ = 0;
  bool has_orphans_ = false;
  uint32_t tenures_granted_ = 0;
  uint64_t tenures_ended_ = 0;
};

}  // namespace freshet::runtime
