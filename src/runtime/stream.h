// Streams, which name values, and the views through which programs hold them.
#pragma once

#include <atomic>
#include <string>
#include <utility>

#include "brook/detail/component.h"
#include "brook/detail/runtime.h"
#include "runtime/engine.h"

namespace freshet::runtime {
struct Stream;
}

struct brook::detail::View {
  std::atomic<uint32_t> references = 1;
  bool is_whole = true;
  freshet::runtime::Stream* stream = nullptr;  // a domain holds a reference to it
  freshet::plan::Box box;
  uint32_t instances = 0;  // if not 0, how many a call runs that takes its shape from this view

  void retain() { references.fetch_add(1, std::memory_order_relaxed); }
  // Whether that was the last reference.
  bool drop() { return references.fetch_sub(1, std::memory_order_acq_rel) == 1; }
  const freshet::plan::Box* part() const { return is_whole ? nullptr : &box; }
};

namespace freshet::runtime {

using brook::detail::View;

// A stream is its own whole view. What can change is guarded by its engine's lock.
struct Stream : View {
  Engine* engine = nullptr;
  Value* value = nullptr;
  uint32_t element_bytes = 0;
  uint32_t downloads = 0;       // posted and not yet done
  bool is_valid = true;         // false after a bad declaration or domain, and then empty
  bool was_downloaded = false;  // its current value
  brook::detail::Component component = {};
  uint32_t timed_call = plan::kNone;  // that last wrote it; see timing.h
  bool is_timed_result = false;

  // A value to take the place of the current one.
  Value* successor() const {
    Value* next = engine->store.make(box.shape, element_bytes);
    next->is_for_host = was_downloaded;
    next->is_worth_storing = value->is_worth_storing && (value->is_pending || value->was_wanted);
    return next;
  }
  // Lets a small value that nobody else holds be its own successor, keeping its device memory.
  bool renew() const {
    if (value->references > 1 || !value->is_small() || value->device.buffer == nullptr ||
        value->host.buffer != nullptr || was_downloaded || value->is_worth_storing) {
      return false;
    }
    value->is_for_host = value->was_wanted = false;
    return true;
  }
  // Takes over the caller's reference.
  void replace(Value* next) {
    engine->store.release(std::exchange(value, next));
    was_downloaded = false;
  }
  // The current value, after copying it if somebody needs it unchanged.
  Value& value_to_change();
  void mark(brook::BRerror code, std::string message) const {
    value->marks.add(make_mark(code, std::move(message)));
  }

  void prefetch_later_streams() const {
    Nodes<Stream>::prefetch_after(this);
    Nodes<Value>::prefetch_after(value);
  }
  void release_locked();
};

// Extents and positions are as the program gave them, and so may be anything.
View* create_stream(Engine& engine, size_t element_bytes, unsigned rank, const long long* extents);
View* create_domain(View& parent, unsigned rank, const long long* start, const long long* end);
View* create_exec_domain(View& parent, long long instances);
void release(View& view);

inline constexpr std::string_view kAxisNames = "xyzw";

// As a program would declare it, slowest first: "<4, 3>".
std::string describe(const plan::Shape& shape);

}  // namespace freshet::runtime
