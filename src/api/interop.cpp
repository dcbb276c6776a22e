// Streams over another library's memory, and loans of ours.
#include "freshet/interop.h"

#include <fmt/format.h>

#include <algorithm>
#include <mutex>
#include <optional>
#include <vector>

#include "api/lending.h"
#include "freshet/exceptions.h"
#include "runtime/process/fork.h"
#include "runtime/record/exceptions.h"
#include "runtime/record/taping.h"
#include "runtime/streams/engines.h"

struct brook::detail::Lent {
  freshet::runtime::Stream& stream;
  freshet::runtime::Value& value;
  bool may_change;
  CUstream_st* queue;
  void* memory;
  // Of wrapped memory that is lent whole: when it was last written, other than by a borrower.
  std::optional<freshet::runtime::Epoch> written;
};

namespace freshet::runtime {

backend::Exchange& exchange_of(const Engine& engine) {
  backend::Exchange* exchange = engine.device->exchange();
  if (exchange == nullptr)
    throw backend::Error(engine.name + " cannot share memory with other libraries");
  return *exchange;
}

Value& settle(Stream& stream, bool may_change) {
  Engine& engine = *stream.engine;
  engine.make_whole(*stream.value);
  engine.queue.demand(*stream.value);
  engine.flush();
  if (may_change && engine.queue.demand(stream.value_to_change())) engine.flush();
  engine.with_room([&] { engine.queue.place_on_device(*stream.value); });
  return *stream.value;
}

namespace {

using backend::Error;
using brook::detail::Lent;

void adopt(Stream& stream, void* memory, CUstream_st* queue) {
  constexpr uint32_t kWidestAccess = 16;
  const uint32_t alignment = std::min(kWidestAccess, stream.element_bytes & -stream.element_bytes);
  if (memory == nullptr) throw Error("the pointer is null");
  if (reinterpret_cast<uintptr_t>(memory) % alignment != 0) {
    throw Error(fmt::format("elements of {} bytes must start at a multiple of {}",
                            stream.element_bytes, alignment));
  }
  Engine& engine = *stream.engine;
  backend::Exchange& exchange = exchange_of(engine);
  if (engine.store.has_adopted_any_of(memory, stream.value->bytes))
    throw Error("another stream wraps some of it; take domains of one stream instead");
  engine.store.adopt(*stream.value, exchange, memory);
  stream.is_shared = true;
  exchange.follow(queue);
}

void* first_element(const View& view, const Value& value) {
  const plan::Operand whole{
      .enclosing = {value.shape.extents[0], value.shape.extents[1], value.shape.extents[2]}};
  uint64_t address = value.device.buffer->address + value.device.offset;
  for (uint32_t axis = 0; axis < ir::kMaxRank; axis++) {
    address += view.box().origin[axis] * whole.stride(axis) * value.element_bytes;
  }
  return reinterpret_cast<void*>(address);  // NOLINT(performance-no-int-to-ptr): a device's address
}

// The loans that have a `written`.
struct Watched {
  ForkSafeMutex mutex;
  std::vector<Lent*> loans;

  static Watched& all() {
    static auto& watched = *new Watched;  // outlives static loans
    return watched;
  }
};

void watch(Lent& lent) {
  lent.written = lent.value.written;
  const std::lock_guard lock(Watched::all().mutex);
  Watched::all().loans.push_back(&lent);
}

// Stamps the value, for a borrower that may have changed it. Other loans take no offence at that.
void stop_watching(const Lent& ended) {
  Timeline& timeline = ended.stream.engine->timeline;
  const std::lock_guard lock(Watched::all().mutex);
  std::erase(Watched::all().loans, &ended);
  if (!ended.may_change) return;
  for (Lent* other : Watched::all().loans) {
    if (&other->value == &ended.value && other->written == ended.value.written)
      other->written = timeline.now();
  }
  ended.value.written = timeline.now();
}

Lent* begin_loan(View& view, bool may_change, CUstream_st* queue) {
  Stream& stream = *view.stream;
  const Lock lock(stream.engine->mutex);
  if (view.shape.count() == 0) return nullptr;
  try {
    backend::Exchange& exchange = exchange_of(*stream.engine);
    Value& value = settle(stream, may_change);
    exchange.precede(queue);
    // So that a write during the loan bears a later stamp.
    Timeline& timeline = stream.engine->timeline;
    if (stream.is_shared && value.written == timeline.now()) timeline.submit();
    stream.retain();
    value.marks.report();
    // A snapshot would make the next call on a wrapped stream move it to other memory.
    if (!stream.is_shared) Store::snapshot(&value);
    auto* lent = new Lent{stream, value, may_change, queue, first_element(view, value), {}};
    if (stream.is_shared && view.box() == stream.box()) watch(*lent);
    return lent;
  } catch (const Error& error) {
    stream.mark(brook::BR_ERROR_NOT_SUPPORTED, fmt::format("Loan: {}", error.what()));
    return nullptr;
  }
}

void end_loan(const Lent& lent) {
  Stream& stream = lent.stream;
  Engine& engine = *stream.engine;
  Value& value = lent.value;
  const Lock lock(engine.mutex);
  const bool was_written = lent.written ? value.is_pending || value.written != lent.written
                                        : lent.may_change && stream.value != &value;
  try {
    exchange_of(engine).follow(lent.queue);
  } catch (const Error& error) {
    stream.mark(brook::BR_ERROR_KERNEL, fmt::format("Loan: {}", error.what()));
  }
  value.used = engine.timeline.now();
  stop_watching(lent);
  if (lent.may_change) engine.store.free(value, backend::Place::Host);
  if (was_written) {
    stream.mark(brook::BR_ERROR_INVALID_PARAMATER,
                fmt::format("Loan: the stream was written to while it was lent, so the borrower{}",
                            lent.may_change ? "'s changes may be missing" : " may have seen that"));
  }
  if (!stream.is_shared) engine.store.release_snapshot(&value);
}

}  // namespace
}  // namespace freshet::runtime

namespace brook::detail {

namespace runtime = freshet::runtime;

View* wrap(void* memory, size_t element_bytes, unsigned rank, const long long* extents,
           CUstream_st* queue) {
  View* view = runtime::create_stream(runtime::current_engine(), element_bytes, rank, extents);
  runtime::Stream& stream = *view->stream;
  if (stream.shape.count() == 0) return runtime::or_throw(view);
  if (runtime::is_taping()) runtime::taping::note_birth(stream);
  try {
    const runtime::Lock lock(stream.engine->mutex);
    runtime::adopt(stream, memory, queue);
    view = new runtime::Domain(stream, stream.box());
  } catch (const freshet::backend::Error& error) {
    view = runtime::create_invalid(stream, BR_ERROR_DECLARATION,
                                   fmt::format("cannot wrap memory: {}", error.what()));
    runtime::release(stream);
  }
  return runtime::or_throw(view);
}

Lent* lend(View* view, bool may_change, CUstream_st* queue) {
  if (runtime::is_taping() && view != nullptr)
    runtime::taping::note_loan(*view, may_change, runtime::taping::Owner::Freshet);
  Lent* lent = view != nullptr ? runtime::begin_loan(*view, may_change, queue) : nullptr;
  try {
    runtime::throw_if_wanted(view);
  } catch (const freshet::Exception&) {
    take_back(lent);
    throw;
  }
  return lent;
}

void* lent_memory(const Lent* lent) { return lent != nullptr ? lent->memory : nullptr; }

size_t lent_pitch(const Lent* lent) { return lent != nullptr ? lent->stream.shape.extents[0] : 0; }

void take_back(Lent* lent) {
  if (lent == nullptr) return;
  runtime::end_loan(*lent);
  runtime::release(lent->stream);
  delete lent;
}

}  // namespace brook::detail
