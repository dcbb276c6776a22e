#include "runtime/profile/trace.h"

#include <fmt/format.h>

#include <iterator>

namespace freshet::runtime::profile {
namespace {

// Names come from programs and drivers. Only plain ASCII is left as it is, so that no name can end
// the string, break the file's encoding or be markup in a viewer.
std::string as_json(std::string_view text) {
  std::string json = "\"";
  for (const unsigned char byte : text) {
    const bool is_plain =
        byte >= ' ' && byte <= '~' &&
        std::string_view("\"\\<>&").find(static_cast<char>(byte)) == std::string_view::npos;
    json += is_plain ? std::string(1, static_cast<char>(byte)) : fmt::format("\\u{:04x}", byte);
  }
  return json + '"';
}

void add_name(std::string& json, std::string_view kind, size_t process, int32_t thread,
              std::string_view name) {
  json += fmt::format(R"({{"ph":"M","name":"{}_name","pid":{},"tid":{},"args":{{"name":{}}}}},)"
                      "\n",
                      kind, process, thread, as_json(name));
}

void add_span(std::string& json, size_t process, const Span& span, int64_t origin) {
  const auto out = std::back_inserter(json);
  fmt::format_to(
      out, R"({{"ph":"X","name":{},"cat":"{}","pid":{},"tid":{},"ts":{:.3f},"dur":{:.3f})",
      as_json(*span.name), span.category, process, span.thread,
      static_cast<double>(span.start - origin) / 1000, static_cast<double>(span.time) / 1000);
  if (span.calls > 0) {
    fmt::format_to(out, R"(,"args":{{"calls":{},"bytes":{}}})", span.calls, span.bytes);
  } else if (span.bytes > 0) {
    fmt::format_to(out, R"(,"args":{{"bytes":{}}})", span.bytes);
  }
  json += "},\n";
}

}  // namespace

std::string trace_of(std::span<const Record* const> records, int64_t origin) {
  std::string events;
  uint64_t dropped = 0;
  for (size_t process = 1; const Record* record : records) {
    add_name(events, "process", process, 0, record->device);
    std::set<int32_t> threads;
    for (const Span& span : record->spans) {
      if (threads.insert(span.thread).second) {
        add_name(events, "thread", process, span.thread, span.thread == 0 ? "device" : "host");
      }
      add_span(events, process, span, origin);
    }
    dropped += record->dropped_spans;
    process++;
  }
  if (!events.empty()) events.erase(events.size() - 2, 1);  // the last comma
  if (dropped > 0)
    fmt::print(stderr, "freshet: warning: the trace is full, and leaves out the last {} events\n",
               dropped);
  return "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n" + events + "]}\n";
}

}  // namespace freshet::runtime::profile
