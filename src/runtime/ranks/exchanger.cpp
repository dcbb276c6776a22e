#include "runtime/ranks/exchanger.h"

#include <algorithm>

#include "backend/clock.h"
#include "backend/exchange.h"
#include "runtime/profile/profiler.h"
#include "support/numbers.h"

namespace freshet::runtime {
namespace {

using backend::Place;
using split::Exchange;
using split::Span;

constexpr uint64_t kStagingUnit = 64;

uint64_t bytes_of(const Span& span, std::span<Value* const> values) {
  return span.count * values[span.local]->element_bytes;
}

Address start_of(const Span& span, std::span<Value* const> values) {
  const Value& value = *values[span.local];
  return value.device + span.first * value.element_bytes;
}

Place staging_place_for(const World& world, const backend::Traits& traits) {
  const bool has_own_pointers =
      traits.has_raw_pointers && traits.host_memory != backend::HostMemory::Unified;
  return world.takes_device_pointers && has_own_pointers ? Place::Device : Place::Host;
}

}  // namespace

Exchanger::Exchanger(World& world, backend::Device& device, Timeline& timeline, Store& store,
                     Queue& queue, Ledger& ledger)
    : world_(world),
      device_(device),
      timeline_(timeline),
      store_(store),
      queue_(queue),
      ledger_(ledger),
      staging_place_(staging_place_for(world, device.traits())) {}

template <class Work>
void Exchanger::with_room(Work&& work) {
  try {
    return work();
  } catch (const backend::OutOfMemory&) {
    queue_.make_room();
  }
  work();
}

void Exchanger::bring_to_device(Value& value) {
  if (queue_.demand(value)) queue_.flush();
  with_room([&] { queue_.place_on_device(value); });
}

// The whole graph runs, since its calls may read what is about to be filled.
void Exchanger::bring_to_device(std::span<const Span> spans, std::span<Value* const> values) {
  for (const Span& span : spans) queue_.demand(*values[span.local]);
  queue_.flush();
  for (const Span& span : spans) {
    if (values[span.local]->device.buffer == nullptr) bring_to_device(*values[span.local]);
  }
}

// MPI may use it once its `used` epoch is over.
Value* Exchanger::new_staging(uint64_t bytes) {
  const uint64_t units = divide_up(bytes, kStagingUnit);
  Value* staging = store_.make({{static_cast<uint32_t>(units), 1, 1, 1}}, kStagingUnit);
  with_room([&] { store_.allocate_for_upload(*staging, staging_place_); });
  return staging;
}

Address Exchanger::address_of(const Value& staging) const {
  return staging_place_ == Place::Host ? staging.host : staging.device;
}

std::byte* Exchanger::pointer_to(const Value& staging) const {
  const auto [buffer, offset] = address_of(staging);
  // NOLINTNEXTLINE(performance-no-int-to-ptr): a device's address
  auto* const on_device = reinterpret_cast<std::byte*>(buffer->address);
  return (staging_place_ == Place::Host ? buffer->host : on_device) + offset;
}

void Exchanger::note_filled(Value& value) {
  value.written = value.used = timeline_.now();
  store_.free(value, Place::Host);
}

void Exchanger::pack(const Exchange& exchange, std::span<Value* const> values) {
  if (exchange.sends.empty()) return;
  // What goes to several ranks is staged once.
  std::vector<Span> spans;
  std::vector<uint64_t> starts;
  uint64_t bytes = 0;
  offsets_.clear();
  for (const auto& [peer, span] : exchange.sends) {
    const size_t number = std::ranges::find(spans, span) - spans.begin();
    if (number == spans.size()) {
      spans.push_back(span);
      starts.push_back(bytes);
      bytes += round_up(bytes_of(span, values), kStagingUnit);
    }
    offsets_.push_back(starts[number]);
  }
  bring_to_device(spans, values);
  outbox_ = new_staging(bytes);
  for (size_t i = 0; i < spans.size(); i++) {
    device_.copy({{address_of(*outbox_) + starts[i], start_of(spans[i], values),
                   bytes_of(spans[i], values)}});
    values[spans[i].local]->used = timeline_.now();
  }
  outbox_->used = timeline_.now();
  timeline_.submit();
}

void Exchanger::deliver(const Exchange& exchange, std::span<Value* const> values) {
  if (exchange.is_collective) world_.agreement.start_meeting();
  std::vector<Span> spans;
  for (const auto& [peer, span] : exchange.receives) spans.push_back(span);
  for (const auto& [from, to] : exchange.moves) spans.insert(spans.end(), {from, to});
  if (!spans.empty() || !exchange.sends.empty()) bring_to_device(spans, values);
  for (const auto& [from, to] : exchange.moves) {
    device_.copy({{start_of(to, values), start_of(from, values), bytes_of(from, values)}});
    values[from.local]->used = timeline_.now();
    note_filled(*values[to.local]);
  }
  if (!exchange.moves.empty()) timeline_.submit();
  if (!exchange.is_collective) return;
  if (staging_place_ == Place::Host) return communicate(exchange, values);
  device_.exchange()->as_current([&] { communicate(exchange, values); });
}

void Exchanger::communicate(const Exchange& exchange, std::span<Value* const> values) {
  const auto room_for = [&](const Span& span) {
    return round_up(bytes_of(span, values), kStagingUnit);
  };
  uint64_t bytes = 0;
  for (const auto& [peer, span] : exchange.receives) bytes += room_for(span);
  Value* const inbox = bytes > 0 ? new_staging(bytes) : nullptr;
  for (const Value* staging : {inbox, outbox_}) {
    if (staging != nullptr) timeline_.wait(staging->used);
  }
  const int64_t start = backend::now();
  const uint64_t sent_before = ledger_.stats.bytes_exchanged;
  world_.agreement.finish_meeting();
  if (inbox == nullptr && outbox_ == nullptr) return;

  uint64_t offset = 0;
  for (const auto& [peer, span] : exchange.receives) {
    world_.link.receive(pointer_to(*inbox) + offset, bytes_of(span, values), peer);
    offset += room_for(span);
  }
  for (size_t i = 0; i < exchange.sends.size(); i++) {
    const auto& [peer, span] = exchange.sends[i];
    world_.link.send(pointer_to(*outbox_) + offsets_[i], bytes_of(span, values), peer);
    ledger_.stats.bytes_exchanged += bytes_of(span, values);
  }
  world_.link.wait();
  ledger_.stats.exchanges++;
  if (ledger_.profiler != nullptr)
    ledger_.profiler->note_exchange(ledger_.stats.bytes_exchanged - sent_before, start);
  if (outbox_ != nullptr) store_.release(std::exchange(outbox_, nullptr));
  if (inbox == nullptr) return;

  offset = 0;
  for (const auto& [peer, span] : exchange.receives) {
    device_.copy({{start_of(span, values), address_of(*inbox) + offset, bytes_of(span, values)}});
    note_filled(*values[span.local]);
    offset += room_for(span);
  }
  inbox->used = timeline_.now();
  store_.release(inbox);
  timeline_.submit();
}

}  // namespace freshet::runtime
