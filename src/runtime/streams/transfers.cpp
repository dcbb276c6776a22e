#include "runtime/streams/transfers.h"

#include <fmt/format.h>

#include <cstring>
#include <vector>

#include "runtime/profile/profiler.h"
#include "runtime/ranks/distributor.h"
#include "runtime/streams/elements.h"
#include "runtime/streams/nan_finder.h"
#include "runtime/streams/roaming.h"

namespace freshet::runtime {
namespace {

using backend::HostMemory;
using backend::Place;

// From this size on, a kernel costs less than the upload, so it had better run meanwhile than wait
// to be fused.
constexpr uint64_t kWorthOverlapping = 1 << 20;

// A small value that only its stream holds, and that the device is done with, is filled where it
// is.
bool refill(Stream& stream, const void* from) {
  Engine& engine = *stream.engine;
  Value& value = *stream.value;
  const bool is_unified = engine.traits.host_memory == HostMemory::Unified;
  const Address to = is_unified ? value.device : value.host;
  const bool has_other_copy = !is_unified && value.device.buffer != nullptr;
  if (value.references > 1 || !value.is_small() || to.buffer == nullptr || has_other_copy ||
      !value.marks.is_empty() || !engine.timeline.is_done(value.used)) {
    return false;
  }
  value.renew();
  value.doubt = 0;
  value.is_worth_storing = stream.was_downloaded = false;
  std::memcpy(to.buffer->host + to.offset, from, value.bytes);
  engine.timer.note_activity();
  return true;
}

void note_upload(Engine& engine, const void* from, uint64_t bytes) {
  engine.ledger.stats.bytes_uploaded += bytes;
  if (engine.ledger.profiler == nullptr) return;
  engine.ledger.profiler->repeats.note_upload({static_cast<const std::byte*>(from), bytes});
}

void fill(Engine& engine, Value& value, const void* from) {
  const bool is_unified = engine.traits.host_memory == HostMemory::Unified;
  if (value.is_small()) {
    engine.store.allocate_for_upload(value, is_unified ? Place::Device : Place::Host);
    const Address to = is_unified ? value.device : value.host;
    std::memcpy(to.buffer->host + to.offset, from, value.bytes);
    return;
  }
  engine.store.allocate_for_upload(value, Place::Device);
  try {
    engine.device->upload(value.device, from, value.bytes, engine.timeline.ticket(value.used));
  } catch (const backend::Error&) {
    value.used = engine.timeline.now();  // some of it may be on its way
    engine.store.free(value);
    throw;
  }
  value.written = value.used = engine.timeline.now();
  engine.ledger.stats.transfers++;
  engine.timeline.submit();
}

void fill_share(Engine& engine, Value& value, const void* from, bool host_has_all) {
  const Distributor::Share share = engine.distributor->share_of_new(value, host_has_all);
  if (share.value.bytes == 0) return;
  const std::byte* own =
      static_cast<const std::byte*>(from) + (host_has_all ? share.first * value.element_bytes : 0);
  engine.with_room([&] { fill(engine, share.value, own); });
  note_upload(engine, own, share.value.bytes);
}

// Copies a box of a value into a domain, which it does not overlap.
void patch(View& view, Value& from, const ir::Box& box) {
  Stream& stream = *view.stream;
  Value* patched = stream.patched();
  stream.engine->queue.record_patch(from, box, *stream.value, *patched, view.box());
  if (patched != stream.value) stream.replace(patched);
}

// The whole of one stream in another is only a second name for its value. But if that is in doubt,
// the graph must show where the doubt goes, and on ranks the parts are shared instead.
void assign_on_device(View& to, const View& from) {
  Engine& engine = *to.stream->engine;
  Value& source = *from.stream->value;
  if (to.is_whole && from.is_whole && engine.queue.scatter_watch().is_idle() &&
      engine.distributor == nullptr) {
    Value* alias = engine.store.make(to.stream->shape, source.element_bytes);
    engine.store.alias(*alias, source);
    return to.stream->replace(alias);
  }
  if (!to.is_whole && (from.stream != to.stream || !from.box().overlaps(to.box()))) {
    return patch(to, source, from.box());
  }
  Value* copy = engine.queue.record_copy(source, from.part());
  copy->shape = to.shape;
  if (to.is_whole) return to.stream->replace(copy);
  patch(to, *copy, {.shape = copy->shape});
  engine.store.release(copy);
}

// Whether there is anything to transfer. If there should be and cannot, marks the stream.
bool can_transfer(const View& view, const void* host, brook::BRerror code, std::string_view verb) {
  Stream& stream = *view.stream;
  if (!stream.is_valid) {
    if (!stream.value->marks.has_error()) {
      stream.mark(code, fmt::format("{}: the stream's declaration or domain was bad", verb));
    }
    return false;
  }
  if (view.shape.count() == 0) return false;
  if (host == nullptr) stream.mark(code, fmt::format("{}: the host pointer is null", verb));
  return host != nullptr;
}

void assign_across(View& to, View& from) {
  std::vector<std::byte> bytes(from.shape.count() * from.stream->element_bytes);
  download(from, bytes.data());
  upload(to, bytes.data());
  Marks marks;
  {
    const Lock lock(from.stream->engine->mutex);
    marks.inherit(from.stream->value->marks);
  }
  const Lock lock(to.stream->engine->mutex);
  to.stream->value->marks.inherit(marks);
}

template <class Work>
void marking_faults(const Stream& stream, Work&& work) {
  try {
    work();
  } catch (const backend::Error& error) {
    Engine& engine = *stream.engine;
    stream.value->marks.add(engine.failed_wait(brook::BR_ERROR_KERNEL, engine.name, error));
  }
}

__attribute__((noinline)) bool wait_for(Stream& stream) {
  Engine& engine = *stream.engine;
  Lock lock(engine.mutex);
  const profile::Visit visit(engine.ledger.profiler, profile::Request::Finish);
  const auto own = [&]() -> Value& { return engine.at_hand(stream.value->contents()); };
  if (engine.queue.demand(own())) engine.flush();
  marking_faults(stream, [&] {
    engine.with_room([&] { engine.queue.materialise(own()); });
    engine.wait(lock, own().written);
    if (stream.is_shared) stream.wait_for_users(lock);
  });
  engine.downloads.wait(lock, &stream);
  engine.downloads.hand_over_failures(&stream);
  if (engine.nan_finder != nullptr) engine.nan_finder->check(lock);
  if (stream.is_shared) stream.value->marks.report();
  return !stream.value->marks.has_error();
}

void upload(View& view, const void* from, bool host_has_all) {
  Stream& stream = *view.stream;
  Engine& engine = *stream.engine;
  const profile::Visit visit(engine.ledger.profiler, profile::Request::Read);
  Lock lock(engine.mutex);
  Distributor* const distributor = engine.distributor;
  if (view.is_whole && from != nullptr && distributor == nullptr && refill(stream, from))
    return note_upload(engine, from, stream.value->bytes);
  const bool is_long = view.shape.count() * stream.element_bytes >= kWorthOverlapping;
  if (is_long) engine.downloads.give_way(lock);
  if (!can_transfer(view, from, brook::BR_ERROR_READ, "read")) return;
  Value* value = engine.store.make(view.shape, stream.element_bytes);
  if (view.is_whole) stream.replace(value);  // first, so that its memory can be used again
  if (engine.mode == PlanMode::Auto && is_long &&
      engine.traits.host_memory != HostMemory::Unified) {
    engine.flush();
  }
  try {
    const bool may_split = distributor != nullptr && !(value->stays_whole && host_has_all);
    if (may_split && distributor->is_large(value->shape, value->element_bytes)) {
      fill_share(engine, *value, from, host_has_all);
    } else {
      engine.with_room([&] { fill(engine, *value, from); });
      note_upload(engine, from, value->bytes);
    }
    if (may_split && host_has_all) {
      distributor->note_contents(*value, static_cast<const std::byte*>(from),
                                 stream.component.kind == brook::detail::Component::kOpaque);
    }
    if (value->stays_whole) engine.make_whole(*value);
    if (!view.is_whole) patch(view, *value, {.shape = value->shape});
  } catch (const backend::Error& error) {
    if (distributor != nullptr) distributor->end_job(fmt::format("read: {}", error.what()));
    engine.store.free(*value);
    stream.mark(brook::BR_ERROR_READ, fmt::format("read: {}", error.what()));
  }
  if (!view.is_whole) engine.store.release(value);
  engine.note_recorded();
}

}  // namespace

void upload(View& view, const void* from) { upload(view, from, true); }

void upload_share(View& view, const void* from) { upload(view, from, false); }

void download(View& view, void* to) { write_out(view, to, nullptr, false); }

void write_out(View& view, void* to, const void* owner, bool in_background) {
  Stream& stream = *view.stream;
  Engine& engine = *stream.engine;
  const profile::Visit visit(engine.ledger.profiler, profile::Request::Write);
  Lock lock(engine.mutex);
  if (!can_transfer(view, to, brook::BR_ERROR_WRITE, "write")) return stream.value->marks.report();
  Value* value =
      view.is_whole ? stream.value : engine.queue.record_copy(*stream.value, view.part());
  const Downloads::Job job{&stream, Store::snapshot(value), static_cast<std::byte*>(to), owner};
  if (view.is_whole) {
    stream.was_downloaded = engine.traits.host_memory != HostMemory::Unified;
  } else {
    engine.store.release(value);
  }
  // Wrapped memory never moves, so a snapshot of it would not stay as it is. Ranks must meet.
  if (in_background && !stream.is_shared && !value->marks.is_spoiled() &&
      engine.distributor == nullptr) {
    return engine.downloads.post(lock, job);
  }
  const Marks errors = engine.downloads.run(lock, job);
  if (errors.has_error() && owner != nullptr) errors.report();
}

void assign(View& to, View& from) {
  Stream& stream = *to.stream;
  Engine& engine = *stream.engine;
  Lock lock(engine.mutex);
  if (!stream.is_valid || !from.stream->is_valid) {
    return stream.mark(brook::BR_ERROR_ASSIGN, "assign: a stream's declaration or domain was bad");
  }
  if (!to.shape.is_congruent(from.shape) || stream.element_bytes != from.stream->element_bytes) {
    return stream.mark(
        brook::BR_ERROR_ASSIGN,
        fmt::format("assign: the source is {} of {} bytes each, but the destination is {} of {}",
                    describe(from.shape), from.stream->element_bytes, describe(to.shape),
                    stream.element_bytes));
  }
  if (!may_stand_for(from.stream->component, stream.component)) {
    return stream.mark(brook::BR_ERROR_ASSIGN,
                       fmt::format("assign: the source holds {}, but the destination holds {}",
                                   element_name(*from.stream), element_name(stream)));
  }
  if (to.shape.count() == 0) return;
  if (from.stream->engine != &engine) {
    lock.unlock();
    return bring_roamer(stream, *from.stream->engine) ? assign(to, from) : assign_across(to, from);
  }
  assign_on_device(to, from);
  engine.note_recorded();
}

bool finish(View& view) {
  Stream& stream = *view.stream;
  {
    const std::lock_guard lock(stream.engine->mutex);
    Value& value = *stream.value;
    if (!value.is_pending && value.is_stored() && !is_split(value) &&
        stream.engine->timeline.is_done(value.written) && stream.downloads == 0 &&
        !stream.is_shared && !stream.engine->downloads.has_failures() &&
        stream.engine->nan_finder == nullptr) {
      if (value.is_worth_storing) value.was_wanted = true;  // else spare the cache line
      stream.engine->queue.scatter_watch().check();
      return !value.marks.has_error();
    }
  }
  return wait_for(stream);
}

bool is_sync(View& view) {
  Stream& stream = *view.stream;
  Engine& engine = *stream.engine;
  const profile::Visit visit(engine.ledger.profiler, profile::Request::Finish);
  const Lock lock(engine.mutex);
  const auto own = [&]() -> Value& { return engine.at_hand(stream.value->contents()); };
  engine.queue.demand(own());
  if (!engine.queue.is_empty()) engine.flush();
  bool is_done = true;  // a device that has faulted will do no more
  marking_faults(stream, [&] { is_done = engine.timeline.poll(own().written); });
  engine.queue.scatter_watch().check();
  if (!is_done || stream.downloads > 0) return false;
  engine.downloads.hand_over_failures(&stream);
  return true;
}

}  // namespace freshet::runtime
