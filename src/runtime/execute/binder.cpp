#include "runtime/execute/binder.h"

#include <cstring>
#include <ranges>
#include <utility>

#include "plan/batching.h"
#include "plan/in_place.h"
#include "runtime/memory/mailbox.h"

namespace freshet::runtime {
namespace {

using backend::Place;
using graph::kNone;
using graph::Node;
using graph::Use;

// Whether the kernel reads each element only a few times, so that crossing the bus for it is no
// worse than an upload.
bool reads_lightly(const Node& node, const graph::Port& port) {
  if (node.routine->is_sweep) return false;
  return port.is_positional() || (!node.routine->has_loop && node.space.count() <= kSmallBytes);
}

}  // namespace

Binder::Binder(backend::Device& device, Timeline& timeline, Store& store, Ledger& ledger)
    : device_(device),
      timeline_(timeline),
      store_(store),
      ledger_(ledger),
      can_map_(device.traits().host_memory == backend::HostMemory::Mapped) {}

void Binder::begin(const graph::Graph& graph, std::span<Value* const> values,
                   std::span<const uint32_t> readers) {
  graph_ = &graph;
  values_ = values;
  reads_left_.assign(readers.begin(), readers.end());
}

void Binder::narrow(plan::Operand& operand, const graph::View& view, uint32_t element_bytes) {
  operand.shape = view.box.shape;
  std::memcpy(&operand.enclosing, &view.whole, sizeof operand.enclosing);
  for (uint32_t axis = 0; axis < ir::kMaxRank; axis++) {
    operand.first.offset += view.box.origin[axis] * operand.stride(axis) * element_bytes;
  }
}

void Binder::count_reads(const Node& node) {
  for (const Use& use : graph_->uses_of(node)) {
    if (use.reads != kNone) reads_left_[use.reads]--;
  }
}

void Binder::uncount_reads(const Node& node) {
  for (const Use& use : graph_->uses_of(node)) {
    if (use.reads != kNone) reads_left_[use.reads]++;
  }
}

void Binder::bind(const Node& node, plan::Operand* operands) {
  const std::span<const Use> uses = graph_->uses_of(node);
  // Sources first: a destination may take the memory of one.
  for (uint32_t port = 0; port < uses.size(); port++) {
    Address& first = operands[port].first;
    if (first.buffer == &placeholder_ && uses[port].writes == kNone)
      first = source(node, port) + first.offset;
  }
  for (uint32_t port = 0; port < uses.size(); port++) {
    Address& first = operands[port].first;
    if (first.buffer == &placeholder_) first = destination(node, port) + first.offset;
  }
}

Address Binder::source(const Node& node, uint32_t port) {
  Value& value = *values_[graph_->uses_of(node)[port].reads];
  value.used = timeline_.now();
  if (value.device.buffer == nullptr && value.host.buffer != nullptr) {
    if (node.routine->is_copy()) return value.host;
    // What is read just once need never be on the device.
    const bool is_first_read = !value.was_read;
    value.was_read = true;
    if (can_map_ && is_first_read && reads_lightly(node, node.routine->ports[port]))
      return value.host;
  }
  bring_to_device(value);
  return value.device;
}

Address Binder::destination(const Node& node, uint32_t port) {
  const std::span<const Use> uses = graph_->uses_of(node);
  const Use& use = uses[port];
  Value& value = *values_[use.writes];
  value.written = value.used = timeline_.now();
  if (value.device.buffer != nullptr && !value.is_on_host) return value.device;
  if (use.is_in_place()) {
    bring_to_device(value);
    if (value.host.buffer != nullptr) outdated_.push_back(&value);
    return value.device;
  }
  const bool goes_home = can_map_ && value.is_for_host && value.is_small() && !use.is_update() &&
                         (!has_readers() || reads_left_[use.writes] == 0);
  if (goes_home && value.device.buffer == nullptr)
    return in_host_memory(value, node.routine->ports[port].role);
  if (value.is_on_host) outdated_.push_back(&value);  // it was renewed there
  if (value.device.buffer != nullptr) return value.device;
  if (use.is_update()) {
    Value& old = *values_[use.reads];
    old.used = timeline_.now();
    if (!old.is_stored()) {
      materialise(value);
    } else if (bring_to_device(old); can_take_over(node, port, use.reads)) {
      hand_over(old, value);
    } else {
      store_.allocate(value, Place::Device);
      send_uploads();
      device_.copy({{value.device, old.device, value.bytes}});
      is_disturbed_ = true;
    }
    return value.device;
  }
  // In a batch, another call may be reading the same input.
  const bool may_alias = !value.is_small() && node.routine->ports[port].role == ir::Role::Output &&
                         !plan::is_batchable(node);
  for (const Use& other : uses) {
    if (!may_alias || other.reads == kNone || other.writes != kNone) continue;
    Value& input = *values_[other.reads];
    if (input.bytes == value.bytes && input.device.buffer != nullptr &&
        can_take_over(node, port, other.reads)) {
      hand_over(input, value);
      is_disturbed_ = true;
      return value.device;
    }
  }
  store_.allocate(value, Place::Device);
  return value.device;
}

Address Binder::in_host_memory(Value& value, ir::Role role) {
  if (value.is_on_host) return value.host;
  if (role == ir::Role::Target && value.bytes <= kMaxPostedResultBytes &&
      store_.allocate_idle(value)) {
    blank_mailbox(value);
  } else {
    store_.allocate(value, Place::Host);
  }
  return value.host;
}

// Only if this node is the last to want the value, no instance would see another's result in it,
// and no other output starts from it.
bool Binder::can_take_over(const Node& node, uint32_t output, uint32_t number) const {
  if (!is_spent(number)) return false;
  const std::span<const Use> uses = graph_->uses_of(node);
  for (uint32_t port = 0; port < uses.size(); port++) {
    if (uses[port].reads != number) continue;
    if (port != output && uses[port].writes != kNone) return false;
    if (node.routine->is_sweep && !node.routine->ports[port].stays_in_place) return false;
  }
  return !plan::disturbs(*graph_, node, output, number);
}

void Binder::hand_over(Value& from, Value& to) {
  store_.transfer(from, to);
  handovers_.emplace_back(&from, &to);
}

void Binder::bring_to_device(Value& value) {
  if (value.device.buffer != nullptr) return;
  if (value.host.buffer == nullptr) return materialise(value);
  store_.allocate(value, Place::Device);
  uploading_.push_back(&value);
  if (value.is_small()) {
    uploads_.push_back({value.device, value.host, Pool::block_size(value.bytes)});
  } else {
    device_.copy({{value.device, value.host, value.bytes}});
    is_disturbed_ = true;
  }
  if (value.snapshots == 0) outdated_.push_back(&value);
}

void Binder::materialise(Value& value) {
  store_.allocate(value, Place::Device);
  value.written = value.used = timeline_.now();
  try {
    device_.zero(value.device, value.bytes);
  } catch (const backend::Error&) {
    store_.free(value);
    throw;
  }
  is_disturbed_ = true;
}

void Binder::send_uploads() {
  if (!uploads_.empty()) {
    device_.copy_together(uploads_);
    uploads_.clear();
    ledger_.stats.transfers++;
    is_disturbed_ = true;
  }
  uploading_.clear();
}

void Binder::commit() {
  for (Value* value : outdated_) store_.free(*value, Place::Host);
  is_disturbed_ |= !outdated_.empty();
  outdated_.clear();
  handovers_.clear();
}

void Binder::roll_back() {
  for (const auto& [from, to] : std::views::reverse(handovers_)) store_.transfer(*to, *from);
  for (Value* value : uploading_) store_.free(*value, Place::Device);
  handovers_.clear();
  uploading_.clear();
  uploads_.clear();
  outdated_.clear();
  is_disturbed_ = true;
}

void Binder::release(const Node& node) {
  for (const Use& use : graph_->uses_of(node)) {
    for (const uint32_t number : {use.reads, use.writes}) {
      if (number != kNone) free_if_spent(number);
    }
  }
}

void Binder::free_if_spent(uint32_t number) {
  if (is_spent(number)) free(*values_[number]);
}

void Binder::free(Value& value) {
  store_.free(value);
  is_disturbed_ = true;
}

bool Binder::take_disturbance() { return std::exchange(is_disturbed_, false); }

}  // namespace freshet::runtime
