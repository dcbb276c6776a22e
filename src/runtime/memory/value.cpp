#include "runtime/memory/value.h"

#include <utility>

#include "backend/exchange.h"
#include "runtime/memory/spread.h"

namespace freshet::runtime {
namespace {

using backend::Place;

Address& address_in(Value& value, Place place) {
  return place == Place::Device ? value.device : value.host;
}

}  // namespace

Store::Store(backend::Device& device, Timeline& timeline, Ledger& ledger)
    : ledger_(ledger),
      device_pool_(device, Place::Device, timeline, ledger),
      host_pool_(device, Place::Host, timeline, ledger) {}

Value* Store::make(const plan::Shape& shape, uint32_t element_bytes) {
  Value* value = values_.take();
  *value = {.bytes = shape.count() * element_bytes, .element_bytes = element_bytes, .shape = shape};
  return value;
}

void Store::destroy(Value* value) {
  end_tenure(*value);
  if (value->is_shared) {
    set_address(*value, Place::Device, {});
    adopted_.erase(value);
  }
  free(*value);
  if (value->recipe != nullptr) forget_recipe(*value);
  if (value->spread != nullptr) drop_spread(*value);
  value->marks = {};
  values_.recycle(value);
}

void Store::set_address(Value& value, Place place, Address address) {
  end_tenure(value);
  if (value.is_stored()) ledger_.stored_bytes -= value.bytes;
  address_in(value, place) = address;
  value.is_on_host = value.host.buffer != nullptr;
  if (value.is_stored()) ledger_.stored_bytes += value.bytes;
}

void Store::allocate(Value& value, Place place) {
  set_address(value, place, pool(place).take(value.bytes));
}

void Store::transfer(Value& from, Value& to) {
  set_address(to, Place::Device, from.device);
  set_address(from, Place::Device, {});
}

void Store::move_contents(Value& from, Value& to) {
  for (const Place place : {Place::Device, Place::Host}) {
    set_address(to, place, address_in(from, place));
    set_address(from, place, {});
  }
  to.written = from.written;
  to.used = from.used;
  to.was_read = from.was_read;
}

void Store::allocate_for_upload(Value& value, Place place) {
  const Block block = pool(place).take_for_upload(value.bytes);
  set_address(value, place, block.address);
  value.used = block.used;
}

bool Store::allocate_idle(Value& value) {
  const std::optional<Address> address = host_pool_.take_idle(value.bytes);
  if (address) set_address(value, Place::Host, *address);
  return address.has_value();
}

bool Store::has_adopted_any_of(const void* memory, uint64_t bytes) const {
  const auto begin = reinterpret_cast<uintptr_t>(memory);
  for (const auto& [other, buffer] : adopted_) {
    const uint64_t other_begin = buffer->address + other->device.offset;
    if (begin < other_begin + other->bytes && other_begin < begin + bytes) return true;
  }
  return false;
}

void Store::adopt(Value& value, backend::Exchange& exchange, void* memory) {
  std::unique_ptr<backend::Buffer> buffer = exchange.adopt(memory, value.bytes);
  set_address(value, Place::Device, adopted_address(*buffer, memory));
  value.is_shared = value.is_worth_storing = true;
  adopted_[&value] = std::move(buffer);
}

void Store::free(Value& value, Place place) {
  const Address address = address_in(value, place);
  if (address.buffer == nullptr) return;
  pool(place).give({address, value.used}, value.bytes);
  set_address(value, place, {});
}

void Store::free(Value& value) {
  free(value, Place::Device);
  free(value, Place::Host);
}

bool Store::release_unused() {
  const bool has_released = device_pool_.release_unused();
  return host_pool_.release_unused() || has_released;
}

Recipe& Store::new_recipe(Value& value, const graph::Routine& routine, const plan::Shape& space) {
  if (recipe_count_ == recipes_.size()) recipes_.push_back(std::make_unique<Recipe>());
  Recipe& recipe = *recipes_[recipe_count_];
  recipe.index = recipe_count_++;
  recipe.value = &value;
  recipe.routine = &routine;
  recipe.space = space;
  recipe.scalars.clear();
  recipe.bindings.clear();
  value.recipe = &recipe;
  return recipe;
}

void Store::remember(Value& value, const graph::Graph& graph, const graph::Node& node,
                     std::span<Value* const> values) {
  Recipe& recipe = new_recipe(value, *node.routine, node.space);
  const auto scalars = graph.scalars.begin() + node.first_word;
  recipe.scalars.assign(scalars, scalars + node.routine->scalar_words);
  recipe.views.resize(node.routine->ports.size());
  for (const graph::Use& use : graph.uses_of(node)) {
    Binding binding;
    if (use.reads != graph::kNone) binding.reads = snapshot(values[use.reads]);
    if (use.writes == value.number) binding.writes = &value;
    if (use.view != graph::kNone)
      binding.view = &(recipe.views[recipe.bindings.size()] = graph.views[use.view]);
    recipe.bindings.push_back(binding);
  }
  free(value);  // it may have been renewed
}

void Store::alias(Value& value, Value& source) {
  new_recipe(value, graph::Routine::copy(), value.shape).bindings = {
      {.reads = snapshot(&source.contents())}, {.writes = &value}};
  value.marks.inherit(source.marks);
}

void Store::pass_marks_to_aliases() {
  for (Value* value : recipe_values()) {
    if (const Value& source = value->contents(); source.is_pending)
      value->marks.inherit(source.marks);
  }
}

void Store::forget_recipe(Value& value) {
  Recipe& recipe = *std::exchange(value.recipe, nullptr);
  for (const Binding& use : recipe.bindings) {
    if (use.reads != nullptr) release_snapshot(use.reads);
  }
  const size_t index = recipe.index;
  std::swap(recipes_[index], recipes_[--recipe_count_]);
  recipes_[index]->index = index;
}

void Store::drop_spread(Value& value) {
  const std::unique_ptr<Spread> spread(std::exchange(value.spread, nullptr));
  if (spread != nullptr && spread->part != nullptr) release(spread->part);
}

std::vector<Value*> Store::recipe_values() const {
  std::vector<Value*> values;
  values.reserve(recipe_count_);
  for (size_t i = 0; i < recipe_count_; i++) values.push_back(recipes_[i]->value);
  return values;
}

std::unordered_map<Value*, uint32_t> Store::recipe_inputs() const {
  std::unordered_map<Value*, uint32_t> inputs;
  for (size_t i = 0; i < recipe_count_; i++) {
    for (const Binding& use : recipes_[i]->bindings) {
      if (use.reads != nullptr) inputs[use.reads]++;
    }
  }
  return inputs;
}

}  // namespace freshet::runtime
