#include "runtime/streams/stream.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>

#include "graph/print.h"
#include "runtime/streams/shutdown.h"

namespace freshet::runtime {
namespace {

constexpr uint64_t kMaxStreamBytes = uint64_t{1} << 48;

Stream* new_stream(Engine& engine, const plan::Shape& shape, uint32_t element_bytes) {
  auto* stream = new (engine.streams.take()) Stream;
  stream->stream = stream;
  stream->shape = shape;
  stream->element_bytes = element_bytes;
  stream->enter(engine);
  return stream;
}

Stream* invalid_stream(Engine& engine, uint32_t element_bytes, const MarkRef& mark) {
  Stream* stream = new_stream(engine, {.extents = {0, 1, 1, 1}}, element_bytes);
  stream->is_valid = false;
  stream->value->marks.add(mark);
  return stream;
}

// Each returns what is wrong, or nothing.
std::string check_declaration(size_t element_bytes, unsigned rank, const long long* extents) {
  if (rank < 1 || rank > ir::kMaxRank) return fmt::format("its rank is {}, not 1 to 4", rank);
  if (extents == nullptr) return "its extents are a null pointer";
  if (element_bytes == 0 || element_bytes > UINT32_MAX) {
    return fmt::format("its elements have {} bytes", element_bytes);
  }
  uint64_t bytes = element_bytes;
  for (unsigned axis = 0; axis < rank; axis++) {
    if (extents[axis] == kNotWhole) {
      return fmt::format("its extent along {} is not a whole number", kAxisNames[axis]);
    }
    if (extents[axis] < 0 || extents[axis] > UINT32_MAX) {
      return fmt::format("its extent along {} is {}, not 0 to {}", kAxisNames[axis], extents[axis],
                         UINT32_MAX);
    }
    if (__builtin_mul_overflow(bytes, extents[axis], &bytes) || bytes > kMaxStreamBytes) {
      return "its extents multiply to more than any memory holds";
    }
  }
  return {};
}

std::string check_domain(const plan::Shape& shape, unsigned rank, const long long* start,
                         const long long* end) {
  if (start == nullptr || end == nullptr) return "its start or end is a null pointer";
  if (rank < shape.rank || rank > ir::kMaxRank) {
    return fmt::format("it gives {} coordinates for a stream of rank {}", rank, shape.rank);
  }
  for (unsigned axis = 0; axis < shape.rank; axis++) {
    if (start[axis] == kNotWhole || end[axis] == kNotWhole) {
      return fmt::format("a corner along {} is not a whole number", kAxisNames[axis]);
    }
    if (start[axis] < 0 || start[axis] >= end[axis] || end[axis] > shape.extents[axis]) {
      return fmt::format("along {} it runs from {} to {}, which is empty or not within 0 to {}",
                         kAxisNames[axis], start[axis], end[axis], shape.extents[axis]);
    }
  }
  return {};
}

View* bad_domain(const View& parent, std::string_view fault, Harm harm = Harm::Spoils) {
  Stream& stream = *parent.stream;
  const MarkRef mark = make_mark(
      brook::BR_ERROR_INVALID_PARAMATER,
      fmt::format("bad domain of a stream of shape {}: {}", describe(parent.shape), fault), harm);
  const Lock lock(stream.engine->mutex);
  (harm == Harm::None ? stream.value->marks : stream.marks_to_spoil()).add(mark);
  Stream* empty = invalid_stream(*stream.engine, stream.element_bytes, mark);
  empty->is_valid = harm == Harm::None;
  empty->component = stream.component;
  return empty;
}

}  // namespace

Domain::Domain(Stream& parent, const ir::Box& its_box) : box(its_box) {
  stream = &parent;
  shape = box.shape;
  is_whole = box == parent.box() && !parent.is_shared;
}

void Stream::enter(Engine& its_engine) {
  engine = &its_engine;
  timed_call = graph::kNone;
  was_downloaded = false;
  value = engine->store.make(shape, element_bytes);
  value->stays_whole = stays_whole;
  engine->ledger.live_bytes += value->bytes;
}

void Stream::leave() {
  engine->ledger.live_bytes -= value->bytes;
  engine->store.end_tenure(*value);
  engine->store.release(std::exchange(value, nullptr));
}

Marks& Stream::marks_to_spoil() {
  if (downloads > 0 && value->snapshots > 0 && !is_shared) {
    Value* alias = engine->store.make(shape, element_bytes);
    engine->store.alias(*alias, *value);
    alias->marks.continue_from(value->marks);
    replace(alias);
  }
  return value->marks;
}

Value& Stream::value_to_change() {
  if (value->snapshots > 0) {
    Value* copy = engine->queue.record_copy_here(*value);
    copy->marks.continue_from(value->marks);
    replace(copy);
  }
  return *value;
}

void Stream::wait_for_users(Lock& lock) const {
  if (value->number != graph::kNone) engine->flush();
  engine->wait(lock, value->used);
}

View* create_stream(Engine& engine, size_t element_bytes, unsigned rank, const long long* extents) {
  const std::string fault = check_declaration(element_bytes, rank, extents);
  const Lock lock(engine.mutex);
  if (!fault.empty()) {
    return invalid_stream(
        engine, element_bytes,
        make_mark(brook::BR_ERROR_DECLARATION, "cannot declare a stream: " + fault));
  }
  plan::Shape shape{.rank = rank};
  for (unsigned axis = 0; axis < rank; axis++) shape.extents[axis] = extents[axis];
  engine.timer.note_activity();
  return new_stream(engine, shape, element_bytes);
}

View* create_domain(View& parent, unsigned rank, const long long* start, const long long* end) {
  Stream& stream = *parent.stream;
  if (!stream.is_valid) {
    stream.retain();
    return &stream;
  }
  const plan::Shape& shape = parent.shape;
  if (const std::string fault = check_domain(shape, rank, start, end); !fault.empty()) {
    // The last step of many a loop takes a domain of no elements, and loses nothing by it.
    const bool is_empty = start != nullptr && end != nullptr && rank >= shape.rank &&
                          rank <= ir::kMaxRank &&
                          !std::equal(start, start + shape.rank, end, std::not_equal_to()) &&
                          std::count(start, start + shape.rank, kNotWhole) == 0;
    return bad_domain(parent, fault, is_empty ? Harm::None : Harm::Spoils);
  }
  ir::Box box = parent.box();
  for (unsigned axis = 0; axis < shape.rank; axis++) {
    box.origin[axis] += start[axis];
    box.shape.extents[axis] = end[axis] - start[axis];
  }
  stream.retain();
  return new Domain(stream, box);
}

View* create_exec_domain(View& parent, long long instances) {
  const plan::Shape& shape = parent.shape;
  if (shape.rank != 1) return bad_domain(parent, "execDomain needs a stream of rank 1");
  if (instances < 1 || instances > shape.extents[0]) {
    return bad_domain(
        parent, fmt::format("execDomain({}) is not within 1 to {}", instances, shape.extents[0]));
  }
  parent.stream->retain();
  auto* domain = new Domain(*parent.stream, parent.box());
  domain->instances = instances;
  return domain;
}

View* create_invalid(const Stream& like, brook::BRerror code, std::string message) {
  const Lock lock(like.engine->mutex);
  return invalid_stream(*like.engine, like.element_bytes, make_mark(code, std::move(message)));
}

void release(View& view) {
  if (!view.drop() || are_engines_abandoned()) return;
  Stream& stream = *view.stream;
  if (&view != &stream) {
    delete static_cast<Domain*>(&view);
    return release(stream);
  }
  Engine& engine = *stream.engine;
  Lock lock(engine.mutex);
  try {
    if (stream.is_shared) stream.wait_for_users(lock);
  } catch (const backend::Error& error) {
    stream.value->marks.add(engine.failed_wait(brook::BR_ERROR_KERNEL, engine.name, error));
  }
  if (stream.is_shared) stream.value->marks.print();
  if (stream.downloads > 0 || engine.downloads.has_failures()) {
    engine.downloads.let_go_of(lock, stream);
  }
  stream.leave();
  engine.streams.recycle(&stream);
  engine.note_change();
}

std::string describe(const plan::Shape& shape) { return graph::print(shape); }

}  // namespace freshet::runtime
