#include "runtime/profile/trace.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

namespace freshet::runtime::profile {
namespace {

using Event = nlohmann::ordered_json;

Event naming(const std::string& kind, size_t process, int32_t thread, const std::string& name) {
  return {{"ph", "M"},
          {"name", kind + "_name"},
          {"pid", process},
          {"tid", thread},
          {"args", {{"name", name}}}};
}

Event event_for(const Span& span, size_t process, int64_t origin) {
  Event event = {{"ph", "X"},
                 {"name", *span.name},
                 {"cat", span.category},
                 {"pid", process},
                 {"tid", span.thread},
                 {"ts", static_cast<double>(span.start - origin) / 1000},
                 {"dur", static_cast<double>(span.time) / 1000}};
  if (span.calls > 0) event["args"]["calls"] = span.calls;
  if (span.calls > 0 || span.bytes > 0) event["args"]["bytes"] = span.bytes;
  return event;
}

// One at a time, since a million of them in one document would take gigabytes. Names come from
// programs and drivers, so none may break the file's encoding or be markup in a viewer.
void append_event(std::string& events, const Event& event) {
  events += events.empty() ? "\n" : ",\n";
  for (const char each : event.dump(-1, ' ', true, Event::error_handler_t::replace)) {
    events += each == '<' ? std::string_view("\\u003c") : std::string_view(&each, 1);
  }
}

}  // namespace

std::string trace_of(std::span<const Record* const> records, int64_t origin) {
  std::string events;
  uint64_t dropped = 0;
  for (size_t process = 1; const Record* record : records) {
    append_event(events, naming("process", process, 0, record->device));
    std::set<int32_t> threads;
    for (const Span& span : record->spans) {
      if (threads.insert(span.thread).second) {
        append_event(events,
                     naming("thread", process, span.thread, span.thread == 0 ? "device" : "host"));
      }
      append_event(events, event_for(span, process, origin));
    }
    dropped += record->dropped_spans;
    process++;
  }
  if (dropped > 0)
    fmt::print(stderr, "freshet: warning: the trace is full, and leaves out the last {} events\n",
               dropped);
  return R"({"displayTimeUnit":"ns","traceEvents":[)" + events + "\n]}\n";
}

}  // namespace freshet::runtime::profile
