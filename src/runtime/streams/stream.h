// Streams, which name values, and the views through which programs hold them.
#pragma once

#include <atomic>
#include <climits>
#include <string>
#include <utility>

#include "brook/detail/component.h"
#include "brook/detail/runtime.h"
#include "runtime/streams/engine.h"

namespace freshet::runtime {
struct Stream;
}

struct brook::detail::View {
  freshet::runtime::Stream* stream = nullptr;  // itself, or else this is a Domain
  std::atomic<uint32_t> references = 1;
  freshet::plan::Shape shape;
  bool is_whole = true;

  void retain() { references.fetch_add(1, std::memory_order_relaxed); }
  // Whether that was the last reference.
  bool drop() { return references.fetch_sub(1, std::memory_order_acq_rel) == 1; }
  freshet::ir::Box box() const;
  // Null if it is whole.
  const freshet::ir::Box* part() const;
  // If not 0, how many instances a call runs that takes its shape from this view.
  uint32_t instances() const;
};

namespace freshet::runtime {

using brook::detail::View;

// It holds a reference to its stream.
struct Domain : View {
  Domain(Stream& parent, const ir::Box& its_box);

  ir::Box box;
  uint32_t instances = 0;
  bool is_resampled = false;
};

// A stream is its own whole view. What can change is guarded by its engine's lock.
struct alignas(kCacheLine) Stream : View {
  bool is_valid : 1 = true;  // false after a bad declaration or domain, and then empty
  bool roams : 1 = false;    // see roaming.h
  bool is_shared = false;    // it wraps another library's memory, so no view of it counts as whole
  brook::detail::Component component = {};
  bool was_downloaded : 1 = false;  // its current value, from a device with its own memory
  bool is_timed_result : 1 = false;
  // On ranks, once it has had a home. Each rank may end that at another time, and so must be able
  // to without the others.
  bool stays_whole : 1 = false;
  bool is_taped : 1 = false;  // see record/recording.h
  uint16_t downloads = 0;     // posted and not yet done
  uint32_t element_bytes = 0;
  uint32_t timed_call = graph::kNone;  // that last wrote it; see timing.h
  Engine* engine = nullptr;
  Value* value = nullptr;

  // Starts as zeros on this device, whose lock is held.
  void enter(Engine& its_engine);
  // Gives up its value there.
  void leave();

  // A value to take the place of the current one, and perhaps to start from it.
  Value* successor(bool continues = false) const {
    Value* next = engine->store.make(shape, element_bytes);
    next->is_for_host = was_downloaded;
    next->is_worth_storing = value->is_worth_storing && (value->is_pending || value->was_wanted);
    if (continues) next->marks.continue_from(value->marks);
    return next;
  }
  // What a write to part of it makes. Memory that another library shares stays where it is.
  Value* patched() const { return is_shared ? value : successor(true); }
  // Whether its value is small, is held by nobody else and lies just where the next is wanted, so
  // that it can be its own successor.
  bool can_renew() const {
    return value->references == 1 && value->is_small() && value->is_on_host == was_downloaded &&
           (value->device.buffer == nullptr) == was_downloaded && !value->is_worth_storing &&
           value->marks.is_empty();
  }
  Value* renewed() {
    value->renew()->is_for_host = was_downloaded;
    was_downloaded = false;
    return value;
  }
  // Takes over the caller's reference.
  void replace(Value* next) {
    next->stays_whole = stays_whole;
    engine->store.end_tenure(*value);
    engine->store.release(std::exchange(value, next));
    was_downloaded = false;
  }
  // For a loan: the current value, after copying it if somebody needs it unchanged.
  Value& value_to_change();
  // For a mistake that the program has just made, which must not reach an earlier async write.
  Marks& marks_to_spoil();
  void mark(brook::BRerror code, std::string message) {
    marks_to_spoil().add(make_mark(code, std::move(message)));
  }

  // Runs and waits for the calls that read or write it. Throws Error.
  void wait_for_users(Lock& lock) const;
};
static_assert(sizeof(Stream) == kCacheLine,
              "a small call costs about as much as the lines it loads");

// Stands for an extent or a position that the program gave as a fraction.
inline constexpr long long kNotWhole = LLONG_MIN + 1;

// Extents and positions are as the program gave them, and so may be anything.
View* create_stream(Engine& engine, size_t element_bytes, unsigned rank, const long long* extents);
View* create_domain(View& parent, unsigned rank, const long long* start, const long long* end);
View* create_exec_domain(View& parent, long long instances);
// Stands for a stream like this one that could not be made.
View* create_invalid(const Stream& like, brook::BRerror code, std::string message);
// The last reference to a stream waits for its async writes.
void release(View& view);

inline constexpr std::string_view kAxisNames = "xyzw";

// As a program would declare it, slowest first: "<4, 3>".
std::string describe(const plan::Shape& shape);

}  // namespace freshet::runtime

inline freshet::ir::Box brook::detail::View::box() const {
  return is_whole ? freshet::ir::Box{.shape = shape} : *part();
}

inline const freshet::ir::Box* brook::detail::View::part() const {
  return is_whole ? nullptr : &static_cast<const freshet::runtime::Domain*>(this)->box;
}

inline uint32_t brook::detail::View::instances() const {
  return this == stream ? 0 : static_cast<const freshet::runtime::Domain*>(this)->instances;
}
