#include "runtime/execute/binder.h"

#include <utility>

namespace freshet::runtime {
namespace {

using backend::Place;
using plan::Access;
using plan::kNone;

// Stands for a buffer until there is one. Blocks are aligned, so this changes no variant.
backend::Buffer* placeholder() {
  static auto* const buffer = new backend::Buffer;
  return buffer;
}

// Another library's memory is there already, and may not be aligned.
Address provisional_address(const Value& value) {
  return value.is_shared ? value.device : Address{placeholder()};
}

void locate(plan::Operand& operand, Address whole) {
  if (operand.first.buffer == placeholder()) operand.first = whole + operand.first.offset;
}

void narrow(plan::Operand& operand, const plan::Box& box, uint32_t element_bytes) {
  operand.shape = box.shape;
  for (uint32_t axis = 0; axis < ir::kMaxRank; axis++) {
    operand.first.offset += box.origin[axis] * operand.stride(axis) * element_bytes;
  }
}

// Whether the kernel reads each element only a few times, so that crossing the bus for it is no
// worse than an upload.
bool reads_lightly(const plan::Call& call, const plan::Port& port) {
  if (call.routine->is_sweep) return false;
  return port.is_positional() || (!call.routine->has_loop && call.space.count() <= kSmallBytes);
}

}  // namespace

Binder::Binder(backend::Device& device, Timeline& timeline, Store& store, Ledger& ledger)
    : device_(device),
      timeline_(timeline),
      store_(store),
      ledger_(ledger),
      can_map_(device.traits().host_memory == backend::HostMemory::Mapped) {}

void Binder::begin(const plan::Window& window, std::span<Value* const> values,
                   const plan::Dependences& dependences) {
  window_ = &window;
  values_ = values;
  if (window.is_loose && !window.has_dead_values) return;
  reads_left_.resize(values.size());
  for (uint32_t i = 0; i < values.size(); i++) reads_left_[i] = dependences.value(i).readers;
}

void Binder::describe(const plan::Call& call, plan::Operand* operands) const {
  const plan::Port* port = call.routine->ports.data();
  for (const Access& access : window_->accesses_of(call)) {
    plan::Operand& operand = *operands++;
    const uint32_t number = access.writes != kNone ? access.writes : access.reads;
    const plan::Shape& whole =
        number != kNone ? values_[number]->shape : window_->boxes[access.box].shape;
    operand = {.first = number != kNone ? provisional_address(*values_[number]) : Address{},
               .shape = whole,
               .enclosing = {whole.extents[0], whole.extents[1], whole.extents[2]}};
    if (access.box != kNone && number != kNone) {
      narrow(operand, window_->boxes[access.box], values_[number]->element_bytes);
    }
    if (port->rank == 1 && operand.shape.rank > 1 && access.box == kNone) {
      operand.shape = {.extents = {static_cast<uint32_t>(whole.count()), 1, 1, 1}};
      operand.enclosing = {operand.shape.extents[0], 1, 1};
    }
    // A row and a one-row matrix line up element for element.
    if (operand.shape.rank != call.space.rank && port->is_positional() &&
        operand.shape.is_congruent(call.space)) {
      operand.shape.rank = call.space.rank;
    }
    port++;
  }
}

void Binder::count_reads(const plan::Call& call) {
  for (const Access& access : window_->accesses_of(call)) {
    if (access.reads != kNone) reads_left_[access.reads]--;
  }
}

void Binder::uncount_reads(const plan::Call& call) {
  for (const Access& access : window_->accesses_of(call)) {
    if (access.reads != kNone) reads_left_[access.reads]++;
  }
}

void Binder::bind(const plan::Call& call, plan::Operand* operands) {
  const std::span<const Access> accesses = window_->accesses_of(call);
  // Sources first: a destination may take the memory of one.
  for (uint32_t port = 0; port < accesses.size(); port++) {
    if (accesses[port].reads == kNone || accesses[port].writes != kNone) continue;
    locate(operands[port], source(call, call.routine->ports[port], accesses[port]));
  }
  for (uint32_t port = 0; port < accesses.size(); port++) {
    if (accesses[port].writes == kNone) continue;
    locate(operands[port], destination(call, port));
    if (call.routine->is_copy()) continue;
    ledger_.stats.bytes_stored +=
        operands[port].shape.count() * call.routine->ports[port].element_bytes;
  }
}

inline Address Binder::source(const plan::Call& call, const plan::Port& port,
                              const Access& access) {
  Value& value = *values_[access.reads];
  value.used = timeline_.now();
  if (value.device.buffer != nullptr) return value.device;
  if (value.host.buffer != nullptr) {
    if (call.routine->is_copy()) return value.host;
    // What is read just once need never be on the device.
    if (can_map_ && !std::exchange(value.was_read, true) && reads_lightly(call, port)) {
      return value.host;
    }
  }
  bring_to_device(value);
  return value.device;
}

inline Address Binder::destination(const plan::Call& call, uint32_t port) {
  Value& value = *values_[window_->accesses_of(call)[port].writes];
  value.written = value.used = timeline_.now();
  const bool has_memory = value.device.buffer != nullptr && value.host.buffer == nullptr;
  return has_memory ? value.device : find_memory(call, port);
}

Address Binder::find_memory(const plan::Call& call, uint32_t port) {
  const std::span<const Access> accesses = window_->accesses_of(call);
  const Access& access = accesses[port];
  Value& value = *values_[access.writes];
  if (access.is_in_place()) {
    bring_to_device(value);
    if (value.host.buffer != nullptr) outdated_.push_back(&value);
    return value.device;
  }
  if (access.is_update()) {
    Value& old = *values_[access.reads];
    old.used = timeline_.now();
    if (!old.is_stored()) {
      materialise(value);
    } else if (bring_to_device(old); can_take_over(call, port, access.reads)) {
      hand_over(old, value);
    } else {
      store_.allocate(value, Place::Device);
      send_uploads();
      device_.copy({{value.device, old.device, value.bytes}});
      is_disturbed_ = true;
    }
    return value.device;
  }
  if (value.is_small()) {
    const bool goes_home =
        can_map_ && value.is_for_host && (window_->is_loose || reads_left_[access.writes] == 0);
    store_.allocate(value, goes_home ? Place::Host : Place::Device);
    return goes_home ? value.host : value.device;
  }
  // In a batch, another call may be reading the same input.
  const bool may_alias =
      call.routine->ports[port].role == ir::Role::Output && !call.routine->is_batchable(call.space);
  for (const Access& other : accesses) {
    if (!may_alias || other.reads == kNone || other.writes != kNone) continue;
    Value& input = *values_[other.reads];
    if (input.bytes == value.bytes && input.device.buffer != nullptr &&
        can_take_over(call, port, other.reads)) {
      hand_over(input, value);
      is_disturbed_ = true;
      return value.device;
    }
  }
  store_.allocate(value, Place::Device);
  return value.device;
}

// Only if this call is the last to want the value, each instance sees only its own element of it,
// and no other output starts from it.
bool Binder::can_take_over(const plan::Call& call, uint32_t output, uint32_t number) const {
  if (call.routine->is_sweep) return false;
  if (!is_spent(number) || !values_[number]->shape.is_congruent(call.space)) return false;
  const std::span<const Access> accesses = window_->accesses_of(call);
  for (uint32_t port = 0; port < accesses.size(); port++) {
    const Access& access = accesses[port];
    if (port == output || access.reads != number) continue;
    if (call.routine->ports[port].role != ir::Role::Input) return false;
    if (access.box != kNone) return false;
  }
  return true;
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
  if (std::exchange(value.is_undefined, false)) return;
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
  for (const auto& [from, to] : handovers_) store_.transfer(*to, *from);
  for (Value* value : uploading_) store_.free(*value, Place::Device);
  handovers_.clear();
  uploading_.clear();
  uploads_.clear();
  outdated_.clear();
  is_disturbed_ = true;
}

void Binder::release(const plan::Call& call) {
  for (const Access& access : window_->accesses_of(call)) {
    for (const uint32_t number : {access.reads, access.writes}) {
      if (number == kNone || !is_spent(number)) continue;
      store_.free(*values_[number]);
      is_disturbed_ = true;
    }
  }
}

bool Binder::take_disturbance() { return std::exchange(is_disturbed_, false); }

}  // namespace freshet::runtime
